"""Recorded episodes from any mix of sources, as one sequence."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from dreamavoid_gym.data.readers.discovery import find_recordings
from dreamavoid_gym.data.readers.recording import DatasetError, Hints, Recording

__all__ = ["Dataset", "DatasetError", "Recording", "open_dataset"]

_SHARED = {"cameras": "cameras", "state_dim": "state size", "action_dim": "action size", "fps": "frame rate"}


class Dataset(Sequence[Recording]):
    """Recordings that agree in cameras, sizes and frame rate. It holds no frames and no open files."""

    def __init__(self, recordings: Sequence[Recording]) -> None:
        if not recordings:
            raise DatasetError("A dataset needs at least one episode.")
        if misfit := next(misfits(recordings), None):
            raise misfit
        self._recordings = _uniquely_named(list(recordings))
        first, robots = recordings[0], {recording.robot for recording in recordings}
        self.cameras, self.fps = first.cameras, first.fps
        self.state_dim, self.action_dim = first.state_dim, first.action_dim
        self.robot = robots.pop() if len(robots) == 1 else None

    def __len__(self) -> int:
        return len(self._recordings)

    def __getitem__(self, index: Any) -> Any:
        return self._recordings[index]

    def __iter__(self) -> Iterator[Recording]:
        return iter(self._recordings)


def open_dataset(
    *sources: str | Path, fps: float | None = None, robot: str | None = None, cameras: Sequence[str] | None = None
) -> Dataset:
    """Open folders, files or hub ids as one dataset, reading their headers alone.

    `fps` and `robot` replace what the files say or leave out. `cameras` keeps only those.
    """
    recordings = []
    for source in sources:
        for found in find_recordings(source, Hints(fps, robot, None if cameras is None else tuple(cameras))):
            if isinstance(found, DatasetError):
                raise found
            recordings.append(found)
    return Dataset(recordings)


def misfits(recordings: Sequence[Recording]) -> Iterator[DatasetError]:
    usual = recordings[0]
    for recording in recordings:
        for key, label in _SHARED.items():
            if (its := getattr(recording, key)) != (theirs := getattr(usual, key)):
                yield DatasetError(f"{recording.where}: has {label} {its}, but {usual.where} has {theirs}.")


def _uniquely_named(recordings: list[Recording]) -> list[Recording]:
    counts = Counter(recording.name for recording in recordings)
    names = [item.name if counts[item.name] == 1 else f"{item.name}-{row}" for row, item in enumerate(recordings)]
    return [replace(item, name=re.sub(r"[^\w-]", "_", name)) for item, name in zip(recordings, names, strict=True)]
