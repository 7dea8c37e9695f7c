"""Our own `.npz` episodes: those of a training folder, and the recordings of `python -m real`."""

import math
from dataclasses import dataclass
from pathlib import Path
from typing import IO
from zipfile import ZipFile

import numpy as np

from dreamavoid_gym.data.episode import EPISODE_FORMAT, Episode
from dreamavoid_gym.data.limits import check_size
from dreamavoid_gym.data.readers.damage import DatasetError, blaming
from dreamavoid_gym.data.readers.findings import Findings
from dreamavoid_gym.data.readers.recording import Images, Recording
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
        if steps.dtype.kind not in "iu" or (np.diff(steps.astype(int), prepend=-1) <= 0).any():
            raise DatasetError(f"{self.where}: its frame_steps must be whole numbers that rise from 0 or more.")
        return steps[steps < self.length]

    def episode(self) -> Episode:
        episode = Episode.load(self.path, images=False)
        with blaming(self.where):
            for key, dimensions in {"progress": 1, "failed": 1, "contacts": 2}.items():
                values = np.asarray(getattr(episode, key))
                if values.ndim != dimensions or len(values) != self.length + 1 or not np.isfinite(values).all():
                    raise ValueError(f"{key} must have a finite row for each of its {self.length + 1} states")
        return episode

    def _array(self, key: str) -> np.ndarray:
        with blaming(self.where), np.load(self.path) as stored:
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


def read_rollout(path: Path, index: int, found: Findings) -> None:
    where = f"{path}, episode {index}"
    with blaming(where), path.open("rb") as file, np.load(file) as stored:
        if "format" not in stored or "actions" not in stored:
            found.note(f"{path} is not a DreamAvoid episode, and is not read.")
            return
        if (version := stored["format"]) != EPISODE_FORMAT:
            raise DatasetError(f"{path}: has format version {version}, but this release reads {EPISODE_FORMAT}.")
        shapes = {key: _header(stored.zip.open(f"{key}.npy"))[0] for key in stored}
        for key in (key for key in shapes if "images/" not in key):
            check_size(key, shapes[key])
        success, instruction = stored["success"].item(), stored["instruction"].item()
        if success not in (0, 1):
            raise DatasetError(f"{where}: its success is {success!r:.80}, which is neither true nor false.")
    clips = {key.removeprefix("images/"): shape for key, shape in shapes.items() if key.startswith("images/")}
    length = shapes["actions"][0]
    fps, robot = _rig(path.parent)
    if not (fps := found.hints.fps or fps):
        raise DatasetError(f"{where}: no record in the folders above it gives its frame rate. Give --fps.")
    if shapes["states"][0] != length + 1:
        raise DatasetError(f"{where}: has {shapes['states'][0]} states, but its {length} actions need one more.")
    for camera, shape in clips.items():
        if shape[0] != (count := shapes["frame_steps"][0]):
            raise DatasetError(f"{where}: camera {camera!r} has {shape[0]} images, not {count}.")
    rollout = Rollout(
        path=path,
        index=index,
        name=f"{path.parent.name}-{path.stem}",
        length=length,
        fps=fps,
        cameras={camera: (shape[1], shape[2]) for camera, shape in found.hints.chosen(clips, where).items()},
        state_dim=shapes["states"][1],
        action_dim=shapes["actions"][1],
        robot=found.hints.robot or robot,
        instruction=instruction,
        success=bool(success),
    )
    found.recordings.append(rollout)


def _header(member: IO[bytes]) -> tuple[tuple[int, ...], bool, np.dtype]:
    np.lib.format.read_magic(member)
    return np.lib.format.read_array_header_1_0(member)


def _rig(folder: Path) -> tuple[float | None, str | None]:
    """Return the frame rate and the robot, from the nearest record."""
    for above in (folder, *folder.parents)[:_RECORD_DEPTH]:
        for record in filter(None, (read_record(above / name) for name in _RECORDS)):
            if record.get("fps"):
                return record["fps"], record.get("robot")
            entries = [record, *(entry for key, entry in record.items() if key.startswith("task "))]
            rigs = {_RIGS.get(entry["env"].rpartition(":")[2], (None, None)) for entry in entries if "env" in entry}
            return rigs.pop() if len(rigs) == 1 else (None, None)
    return None, None
