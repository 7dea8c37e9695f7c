"""What training reads of each episode's images, computed once and kept on disk: features, and small views.

A file is named by all that decides its content, so a stale one is never found. Batches read their rows from the
files; a memory map would stay resident once read.
"""

import math
import zlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import groupby
from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from dreamavoid_gym.errors import DreamAvoidError
from dreamavoid_gym.files import whole
from dreamavoid_gym.learning.columns import LazyColumn
from dreamavoid_gym.learning.offline.corpus import Take, key

_CHECKSUM_BYTES = 4


@dataclass(frozen=True)
class Shelf:
    """One kind of rows, in a file of raw numbers for each episode, which their checksum ends."""

    folder: Path
    compute: Callable[[Sequence[np.ndarray]], Tensor]  # From one clip per camera.
    shape: tuple[int, ...]  # Of a row.
    dtype: type[np.generic]
    steps: dict[Take, np.ndarray]  # The frames that are read.

    def path(self, take: Take) -> Path:
        return self.folder / f"{key(take.version, self.steps[take])}.bin"

    def lacks(self, take: Take) -> bool:
        if not len(self.steps.get(take, ())):
            return False
        path, size = self.path(take), len(self.steps[take]) * self._row_bytes
        if not (path.is_file() and path.stat().st_size in (size, size + _CHECKSUM_BYTES)):
            return True
        content = memoryview(path.read_bytes())
        return len(content) > size and _checksum(content[:size]) != content[size:]  # Earlier releases wrote none.

    def column(self, takes: Sequence[Take]) -> LazyColumn:
        paths, starts = list(map(self.path, takes)), np.cumsum([0, *(len(self.steps[take]) for take in takes)])

        def fetch(rows: Tensor) -> Tensor:
            found, size = np.empty((len(rows), *self.shape), self.dtype), self._row_bytes
            owners = np.searchsorted(starts, rows.numpy(), side="right") - 1
            offsets = ((rows.numpy() - starts[owners]) * size).tolist()
            for owner, places in groupby(owners.argsort().tolist(), owners.tolist().__getitem__):
                with paths[owner].open("rb", buffering=0) as file:
                    for place in places:
                        file.seek(offsets[place])
                        if file.readinto(found[place]) != size:
                            raise DreamAvoidError(f"{paths[owner]} was cut short. The same command makes it again.")
            return torch.from_numpy(found)

        return LazyColumn(int(starts[-1]), fetch)

    @property
    def _row_bytes(self) -> int:
        return math.prod(self.shape) * np.dtype(self.dtype).itemsize


@torch.no_grad()
def stock(take: Take, cameras: list[str], shelves: Sequence[Shelf]) -> None:
    """Write the episode's missing files, in one pass over its images."""
    missing = [(shelf, list[bytes]()) for shelf in shelves if shelf.lacks(take)]
    if not missing:
        return
    wanted = np.unique(np.concatenate([shelf.steps[take] for shelf, _ in missing]))
    for steps, clips in take.recording.stream(wanted, cameras):
        for shelf, rows in missing:
            if (own := np.isin(steps, shelf.steps[take])).any():
                rows.append(shelf.compute([clips[name][own] for name in cameras]).numpy().tobytes())
    for shelf, rows in missing:
        with whole(shelf.path(take)) as draft:
            draft.write_bytes((content := b"".join(rows)) + _checksum(content))


def _checksum(content: bytes | memoryview) -> bytes:
    return zlib.crc32(content).to_bytes(_CHECKSUM_BYTES, "little")
