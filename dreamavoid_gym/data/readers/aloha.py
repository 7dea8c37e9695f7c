"""ALOHA-style HDF5: one episode a file, in /action, /observations/qpos and /observations/images/CAMERA."""

from pathlib import Path

import h5py

from dreamavoid_gym.data.readers.findings import Findings
from dreamavoid_gym.data.readers.hdf5 import Hdf5Recording, View
from dreamavoid_gym.data.readers.hdf5_arrays import is_encoded, stated, stated_success

ALOHA_FPS, AGILEX_FPS = 50, 30


class AlohaRecording(Hdf5Recording):
    format = "ALOHA HDF5"


def read_aloha(file: h5py.File, path: Path, index: int, found: Findings) -> None:
    views = {}
    for name, images in file.get("observations/images", {}).items():
        if "depth" in name and name not in (found.hints.cameras or ()):
            found.note(f"The depth camera {name!r} is not read.")
        else:
            views[name] = View(f"observations/images/{name}", _is_swapped(file, images, found))
    if "base_action" in file:
        found.note("base_action, the mobile base's command, is not part of the actions.")
    usual_fps = ALOHA_FPS if "sim" in file.attrs else AGILEX_FPS  # ALOHA's recorders set it; the paper's does not.
    recording = AlohaRecording.describe(
        file,
        path,
        index,
        found,
        states=["observations/qpos"],
        action="action",
        views=views,
        name=f"{path.parent.name}-{path.stem}",
        fps=found.rate(stated(file, "fps", "frame_rate"), usual_fps, "ALOHA-style"),
        instruction=str(stated(file, "instruction", "language_instruction", "task", "prompt") or ""),
        success=stated_success(file, f"{path}, episode {index}"),
    )
    found.recordings.append(recording)


def _is_swapped(file: h5py.File, images: h5py.Dataset, found: Findings) -> bool:
    """ALOHA and RoboTwin hand RGB to OpenCV's encoder, which expects BGR. Both pad their JPEGs to one length."""
    if not is_encoded(images):
        return False
    swapped = images.dtype.kind != "O" or "compress_len" in file or bool(file.attrs.get("compress"))
    if not found.hints.swap_colours:
        how = "with red and blue exchanged, as ALOHA's recorder saves them" if swapped else "in their true colours"
        found.note(f"JPEG frames are taken to be stored {how}. If they look wrong, give --swap-colours.")
    return swapped
