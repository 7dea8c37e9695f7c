"""Episodes as two flat tables, frames and decisions. From recordings, `features` and `views` are `LazyColumn`s."""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from typing import Any, TypeVar

import torch
from torch import Tensor


@dataclass(frozen=True)
class Frames:
    episode: Tensor  # The row of the episode's first frame.
    step: Tensor
    lived: Tensor  # False for the last frame of a sibling.
    features: Tensor
    state: Tensor
    reward: Tensor  # Progress, or −1 after an irreversible failure.
    geometry: Tensor  # NaN where unknown.
    track: Tensor  # It changes as the geometry does, and is always known.
    contact_steps: Tensor  # Of the frame's episode, per stage.
    past: Tensor  # Rows of the frames that the trigger pools.
    critical: Tensor  # Whether it lies in a chunk near a contact, or one that an intervention chose.
    views: Tensor  # One row per critical frame.


@dataclass(frozen=True)
class Decisions:
    frame: Tensor  # The row of the frame it was made at.
    sibling: Tensor  # It was only tried, and the episode went on with another.
    future: Tensor  # Rows of the frames that a dream should match. A sibling has only the last.
    chunk: Tensor
    label: Tensor  # The progress delta z.
    finishes: Tensor  # The task is completed within the chunk.
    success: Tensor  # See `outcomes`; NaN where the policy did not go on to one.
    ends_in: Tensor  # Steps until the success or the irreversible failure, or infinity.
    lasts: Tensor  # Steps of the chunk that ran.
    path: Tensor  # How the geometry changed along the chunk.

    def where(self, rows: Tensor) -> "Decisions":
        return Decisions(**{name: column[rows] for name, column in vars(self).items()})


Tables = tuple[Frames, Decisions]
Table = TypeVar("Table", Frames, Decisions)


def table(kind: type[Table], **columns: Any) -> Table:
    tensors = {name: torch.as_tensor(column) for name, column in columns.items()}
    return kind(**{name: tensor.float() if tensor.is_floating_point() else tensor for name, tensor in tensors.items()})


def joined(parts: Sequence[Tables]) -> Tables:
    return _stacked([frames for frames, _ in parts]), _stacked([decisions for _, decisions in parts])


def _stacked(tables: Sequence[Table]) -> Table:
    names = [field.name for field in fields(tables[0])]
    return type(tables[0])(**{name: torch.cat([getattr(one, name) for one in tables]) for name in names})
