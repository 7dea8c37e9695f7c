"""Recorded episodes from any mix of sources, as one sequence."""

import logging
import os
import re
import zlib
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from dreamavoid_gym.data.readers.damage import DatasetError
from dreamavoid_gym.data.readers.discovery import find_recordings
from dreamavoid_gym.data.readers.findings import Hints
from dreamavoid_gym.data.readers.recording import Recording

__all__ = ["Dataset", "DatasetError", "Recording", "open_dataset"]

_LONGEST_NAME = 160
_SHARED = {"cameras": "cameras", "state_dim": "state size", "action_dim": "action size", "fps": "frame rate"}
_REMEDIES = {"cameras": " --cameras can name those they share.", "fps": " If a file is wrong, give --fps."}

logger = logging.getLogger("dreamavoid")


class Dataset(Sequence[Recording]):
    """Recordings that agree in cameras, sizes and frame rate. It holds no frames and no open files."""

    def __init__(self, recordings: Sequence[Recording]) -> None:
        if not recordings:
            raise DatasetError("A dataset needs at least one episode.")
        _refuse(list(misfits(recordings)))
        self._recordings = _uniquely_named(recordings)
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
    *sources: str | Path,
    fps: float | None = None,
    robot: str | None = None,
    cameras: Sequence[str] | None = None,
    swap_colours: bool = False,
) -> Dataset:
    """Open folders, files or hub ids as one dataset. Only headers are read, so damage may show later.

    `fps` and `robot` replace what the files say or leave out. `cameras` keeps only those.
    `swap_colours` exchanges red and blue in HDF5 frames.
    """
    found = find_recordings(sources, Hints(fps, robot, cameras, swap_colours))
    for note in found.notes:
        logger.warning("Note: %s", note)
    _refuse(found.problems)
    return Dataset(found.recordings)


def most_usual(recordings: Sequence[Recording]) -> Recording:
    """Return the first recording of the commonest kind, so that the odd one out gets the blame."""
    kinds = [(frozenset(each.cameras.items()), each.state_dim, each.action_dim, each.fps) for each in recordings]
    return recordings[kinds.index(Counter(kinds).most_common(1)[0][0])]


def misfits(recordings: Sequence[Recording]) -> Iterator[str]:
    usual = most_usual(recordings)
    for recording in recordings:
        for key, label in _SHARED.items():
            if (its := getattr(recording, key)) != (theirs := getattr(usual, key)):
                lacking = [name for name in usual.cameras if name not in recording.cameras and key == "cameras"]
                lack = f"lacks the camera {', '.join(map(repr, lacking))}: it " if lacking else ""
                remedy = _REMEDIES.get(key, "")
                yield f"{recording.where}: {lack}has {label} {its}, but {usual.where} has {theirs}.{remedy}"
        for key in ("state_names", "action_names"):
            its, theirs = getattr(recording, key) or (), getattr(usual, key) or ()
            if its != theirs and sorted(its) == sorted(theirs):
                yield f"{recording.where}: has its columns in the order {its}, but {usual.where} has {theirs}."


def _refuse(problems: list[str]) -> None:
    if problems:
        more = f" That is the first of {len(problems)} problems; `dreamavoid inspect` lists them all."
        raise DatasetError(problems[0] + (more if problems[1:] else ""))


def _uniquely_named(recordings: Sequence[Recording]) -> list[Recording]:
    """Namesakes get a checksum of where they lie below their common folder, which survives moving and reordering."""
    names = [re.sub(r"[^\w-]", "_", each.name, flags=re.ASCII)[-_LONGEST_NAME:].lstrip("-") for each in recordings]
    namesakes = defaultdict(list)
    for row, name in enumerate(names):
        namesakes[name.lower()].append(row)
    for rows in filter(lambda rows: len(rows) > 1, namesakes.values()):
        common = os.path.commonpath([recordings[row].path for row in rows])
        for row in rows:
            place = os.fsencode(recordings[row].path.relative_to(common) / recordings[row].name)
            names[row] += f"-{zlib.crc32(place):08x}"
    return [replace(recording, name=name) for recording, name in zip(recordings, names, strict=True)]
