"""Our own `.npz` episodes: those of a training folder, and the recordings of `python -m real`."""

import math
from dataclasses import dataclass
from pathlib import Path
from typing import IO
from zipfile import ZipFile

import numpy as np

from dreamavoid_gym.data.episode import EPISODE_FORMAT, Episode
from dreamavoid_gym.data.readers.recording import DatasetError, Hints, Images, Recording
from dreamavoid_gym.envs import BUILTIN_TASKS
from dreamavoid_gym.evaluation.record import read_record

# A record names its environment, but a dataset must not make us import a module of its choosing.
_RIGS: dict[str, tuple[float, str | None]] = {
    **dict.fromkeys([*BUILTIN_TASKS.values(), "DreamAvoid/PiperX-v0", "DreamAvoid/EmulatedPiperX-v0"], (30, "piperx")),
    "DreamAvoid/Libero-v0": (20, None),
    "DreamAvoid/RoboTwin-v0": (17, None),
}
_RECORDS = ("collection.json", "training.json", "run.json")
_RECORD_DEPTH = 4  # RUN/recordings/TASK/METHOD/SEED.npz


@dataclass(frozen=True, kw_only=True)
class Rollout(Recording):
    """The observation after the last action has no row. `Episode.load(path)` has it."""

    format = "DreamAvoid rollouts"

    @property
    def frame_steps(self) -> np.ndarray:
        steps = self._array("frame_steps")
        return steps[steps < self.length]

    def episode(self) -> Episode:
        return Episode.load(self.path, images=False)

    def _array(self, key: str) -> np.ndarray:
        with np.load(self.path) as stored:
            return stored[key]

    def _states(self) -> np.ndarray:
        return self._array("states")[:-1]

    def _actions(self) -> np.ndarray:
        return self._array("actions")

    def _images(self, camera: str, steps: np.ndarray) -> Images:
        with ZipFile(self.path) as archive, archive.open(f"images/{camera}.npy") as member:
            (_, *shape), fortran, dtype = _header(member)
            if fortran or dtype != np.uint8:
                raise DatasetError(f"{self.where}: camera {camera!r} is not a row-major uint8 array.")
            stored = self.frame_steps
            for step, wanted in zip(stored, np.isin(stored, steps), strict=True):
                pixels = member.read(math.prod(shape))
                if step == stored[-1]:
                    member.read()  # The checksum is compared at the end.
                if wanted:
                    yield np.frombuffer(pixels, np.uint8).reshape(shape)


def read_rollout(path: Path, index: int, hints: Hints) -> Rollout:
    with path.open("rb") as file, np.load(file) as stored:
        if "format" not in stored or stored["format"] != EPISODE_FORMAT:
            raise DatasetError(f"{path}: is not a DreamAvoid episode of format version {EPISODE_FORMAT}.")
        said = {key: stored[key].item() for key in ("success", "instruction", "fps", "robot") if key in stored}
        shapes = {key: _header(stored.zip.open(f"{key}.npy"))[0] for key in stored if not key.startswith("siblings/")}
    clips = {key.removeprefix("images/"): shape for key, shape in shapes.items() if key.startswith("images/")}
    fps, robot = (said["fps"], said.get("robot")) if "fps" in said else _rig(path)
    if not (fps := hints.fps or fps):
        raise DatasetError(f"{path}: neither it nor a record in the folders above gives its frame rate. Give --fps.")
    for camera, shape in clips.items():
        if shape[0] != (count := shapes["frame_steps"][0]):
            raise DatasetError(f"{path}, episode {index}: camera {camera!r} has {shape[0]} images, not {count}.")
    return Rollout(
        path=path,
        index=index,
        name=f"{path.parent.name}-{path.stem}",
        length=shapes["actions"][0],
        fps=fps,
        cameras={camera: (shape[1], shape[2]) for camera, shape in clips.items() if hints.keeps(camera)},
        state_dim=shapes["states"][1],
        action_dim=shapes["actions"][1],
        robot=hints.robot or robot,
        instruction=said["instruction"],
        success=bool(said["success"]),
    )


def _header(member: IO[bytes]) -> tuple[tuple[int, ...], bool, np.dtype]:
    np.lib.format.read_magic(member)
    return np.lib.format.read_array_header_1_0(member)


def _rig(path: Path) -> tuple[float | None, str | None]:
    for folder in path.parents[:_RECORD_DEPTH]:
        for record in filter(None, (read_record(folder / name) for name in _RECORDS)):
            if "env" in record and record.get("fps"):
                return record["fps"], record.get("robot")
            entries = [record, *(entry for key, entry in record.items() if key.startswith("task "))]
            rigs = {_RIGS.get(entry["env"].rpartition(":")[2], (None, None)) for entry in entries if "env" in entry}
            return rigs.pop() if len(rigs) == 1 else (None, None)
    return None, None
