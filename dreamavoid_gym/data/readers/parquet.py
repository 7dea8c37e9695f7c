"""One episode's rows, in a Parquet file that may hold thousands."""

import itertools
from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from dreamavoid_gym.data.limits import check_size

_IMAGES_AT_ONCE = 16

Version = tuple[Path, int, int]  # A file, with what changes when it is written again.


@dataclass(frozen=True)
class Rows:
    path: Path
    start: int
    count: int

    def numbers(self, column: str) -> np.ndarray:
        """Return (count, width)."""
        version = _version(self.path)
        groups, skip = self._groups(version)
        return _numbers(version, groups, column)[skip : skip + self.count]

    def cells(self, column: str) -> Iterator[Any]:
        """Yield a column too large to hold, such as embedded images, cell by cell."""
        version = _version(self.path)
        groups, skip = self._groups(version)
        with pq.ParquetFile(self.path, metadata=_footer(version)[0], buffer_size=2**20, pre_buffer=False) as file:
            batches = file.iter_batches(_IMAGES_AT_ONCE, groups, [_present(file, column)], use_threads=False)
            cells = itertools.chain.from_iterable(batch.column(0) for batch in batches)
            yield from itertools.islice(cells, skip, skip + self.count)

    def _groups(self, version: Version) -> tuple[tuple[int, ...], int]:
        """Return the row groups that hold these rows, and how many rows of the first come before them."""
        starts = _footer(version)[1]
        first, last = np.searchsorted(starts, [self.start, self.start + self.count - 1], "right") - 1
        return tuple(range(first, last + 1)), self.start - int(starts[first])


def _present(file: pq.ParquetFile, column: str) -> str:
    if column not in file.schema_arrow.names:  # pyarrow would quietly leave it out.
        raise KeyError(f"no column {column}")
    return column


def read_numbers(file: pq.ParquetFile, column: str, groups: tuple[int, ...] | None = None) -> np.ndarray:
    """Return a column of numbers, or of lists of them, as (rows, width). A null becomes NaN."""
    wanted = range(file.num_row_groups) if groups is None else groups
    check_size(column, [sum(file.metadata.row_group(group).num_rows for group in wanted)])
    values = file.read_row_groups(wanted, [_present(file, column)], use_threads=False)[column].combine_chunks()
    rows = len(values)
    values = values.storage if isinstance(values, pa.ExtensionArray) else values
    while hasattr(values, "flatten"):
        lengths = values.value_lengths().to_numpy(zero_copy_only=False)
        if len(uneven := np.flatnonzero(lengths != lengths[:1])):
            raise ValueError(f"{column} is missing or changes its size in row {uneven[0]}")
        values = values.flatten()
    return values.to_numpy(zero_copy_only=False).reshape(rows, len(values) // max(rows, 1))


def _version(path: Path) -> Version:
    status = path.stat()
    return path, status.st_mtime_ns, status.st_size


# Both caches save reading a large file again for each of its episodes.
@lru_cache(maxsize=2)
def _footer(version: Version) -> tuple[pq.FileMetaData, np.ndarray]:
    footer = pq.read_metadata(version[0])
    return footer, np.cumsum([0, *(footer.row_group(group).num_rows for group in range(footer.num_row_groups))])


@lru_cache(maxsize=8)
def _numbers(version: Version, groups: tuple[int, ...], column: str) -> np.ndarray:
    with pq.ParquetFile(version[0], metadata=_footer(version)[0]) as file:
        return read_numbers(file, column, groups)
