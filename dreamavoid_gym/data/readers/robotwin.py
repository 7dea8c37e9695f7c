"""RoboTwin 2.0's HDF5, TASK/CONFIG/data/episodeN.hdf5, read as `benchmarks.robotwin` shows the same scene."""

import json
from pathlib import Path

import h5py

from dreamavoid_gym.data.readers.damage import blaming
from dreamavoid_gym.data.readers.findings import Findings
from dreamavoid_gym.data.readers.hdf5 import Hdf5Recording, View
from dreamavoid_gym.data.readers.hdf5_arrays import is_encoded, stated_success

ROBOTWIN_FPS = 17  # A row for every 15 physics steps at 250 Hz.
_CAMERAS = {"head_camera": "cam_high", "left_camera": "cam_left_wrist", "right_camera": "cam_right_wrist"}


class RoboTwinRecording(Hdf5Recording):
    format = "RoboTwin HDF5"


def read_robotwin(file: h5py.File, path: Path, index: int, found: Findings) -> None:
    views = {}
    for name, camera in file.get("observation", {}).items():
        if name not in _CAMERAS and name not in (found.hints.cameras or ()):
            found.note(f"RoboTwin's {name!r} is not read, as policies do not see it. --cameras can name it.")
        elif "rgb" in camera:  # It hands RGB to OpenCV's encoder, which expects BGR.
            views[_CAMERAS.get(name, name)] = View(f"observation/{name}/rgb", is_encoded(camera["rgb"]))
    folders = path.parts[-4:-2] if path.parent.name == "data" else path.parts[-2:-1]
    recording = RoboTwinRecording.describe(
        file,
        path,
        index,
        found,
        states=["joint_action/vector"],
        action="joint_action/vector",
        acts_a_row_later=True,
        views=views,
        name="-".join([*folders, path.stem]),
        fps=found.rate(None, ROBOTWIN_FPS, "RoboTwin"),
        instruction=_instruction(path.parent.parent / "instructions" / f"{path.stem}.json"),
        success=stated_success(file, f"{path}, episode {index}") is not False,  # Its collector stops at a failure.
    )
    found.recordings.append(recording)


def _instruction(path: Path) -> str:
    with blaming(path):
        return next(iter(json.loads(path.read_bytes())["seen"]), "") if path.exists() else ""
