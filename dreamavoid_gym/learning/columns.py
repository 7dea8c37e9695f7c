"""Columns too large for memory, whose rows are read or computed when a batch asks for them."""

from collections.abc import Callable
from dataclasses import dataclass

import torch
from torch import Tensor

_SAMPLE_ROWS = 1024


@dataclass(frozen=True)
class LazyColumn:
    length: int
    fetch: Callable[[Tensor], Tensor]  # From (count,) row numbers to (count, ...).

    def __len__(self) -> int:
        return self.length

    @torch.no_grad()
    def __getitem__(self, rows: Tensor) -> Tensor:
        rows = rows.nonzero()[:, 0] if rows.dtype == torch.bool else rows
        return self.fetch(rows.flatten()).unflatten(0, rows.shape)


Column = Tensor | LazyColumn


def derived(source: Column, length: int, fetch: Callable[[Tensor], Tensor]) -> Column:
    """Return a column computed from `source`: all at once if that is in memory, and else batch by batch."""
    column = LazyColumn(length, fetch)
    return column[torch.arange(length)] if isinstance(source, Tensor) else column


def sample(column: Column) -> Tensor:
    """Return rows to take statistics from: all that are in memory, or some spread evenly."""
    if isinstance(column, Tensor):
        return column
    return column[torch.linspace(0, len(column) - 1, min(len(column), _SAMPLE_ROWS), dtype=torch.float64).long()]
