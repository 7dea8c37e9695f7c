"""Episodes as two flat tables, frames and decisions. Each frame goes through the frozen encoder once."""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
import torch
from torch import Tensor
from tqdm import tqdm

from dreamavoid_gym.data.episode import Episode
from dreamavoid_gym.data.labels import geometry_track, progress_deltas
from dreamavoid_gym.evaluator.outcome import PATH_FRAMES
from dreamavoid_gym.evaluator.world_model import dream_offsets
from dreamavoid_gym.networks import ViewsCNN
from dreamavoid_gym.trigger.encoders import Encoder
from dreamavoid_gym.trigger.history import causal_window, latest_frames


@dataclass(frozen=True)
class Frames:
    step: Tensor
    features: Tensor
    state: Tensor
    reward: Tensor  # Progress, or −1 after an irreversible failure.
    geometry: Tensor  # NaN where unknown.
    contact_steps: Tensor  # Of the frame's episode, per stage.
    past: Tensor  # Rows of the frames that the trigger pools.
    critical: Tensor  # Whether it lies in a chunk that an intervention chose. Only those keep their pixels.
    views: Tensor  # One row per critical frame.


@dataclass(frozen=True)
class Decisions:
    frame: Tensor  # The row of the frame it was made at.
    future: Tensor  # Rows of the frames that a dream should match.
    chunk: Tensor
    label: Tensor  # The progress delta z.
    finishes: Tensor  # The task is completed within the chunk.
    success: Tensor  # The episode's outcome.
    intervened: Tensor
    path: Tensor  # How the geometry changed along the chunk; NaN past the episode's end.


Table = TypeVar("Table", Frames, Decisions)


@dataclass(frozen=True)
class Reader:
    encoder: Encoder
    trigger_frames: int
    trigger_stride: int
    dream_frames: int

    def read(self, paths: Sequence[Path], earlier: tuple[Frames, Decisions] | None = None) -> tuple[Frames, Decisions]:
        """Return the tables of `paths`, after the rows of `earlier`."""
        tables = [earlier] if earlier else []
        first_row = len(earlier[0].step) if earlier else 0
        for path in tqdm(paths, "encoding", unit="episode"):
            tables.append(self._tables(Episode.load(path), first_row))
            first_row += len(tables[-1][0].step)
        return _joined([frames for frames, _ in tables]), _joined([decisions for _, decisions in tables])

    @torch.no_grad()
    def _tables(self, episode: Episode, first_row: int) -> tuple[Frames, Decisions]:
        replan, end, steps = self.encoder.interface.replan, len(episode.actions), episode.frame_steps
        starts, chunks, intervened = episode.decisions(replan)
        clips = [episode.images[name] for name in self.encoder.interface.cameras]
        track, geometry = geometry_track(episode)
        critical = intervened[latest_frames(starts, steps)]
        frames = _table(
            Frames,
            step=steps,
            features=self.encoder(clips),
            state=episode.states[steps],
            reward=np.where(episode.failed, -1, episode.progress)[steps],
            geometry=geometry[steps],
            contact_steps=np.tile(episode.contact_steps(), (len(steps), 1)),
            past=first_row + causal_window(steps, steps, self.trigger_frames, self.trigger_stride),
            critical=critical,
            views=ViewsCNN.prepare([clip[critical] for clip in clips]),
        )
        along = starts[:, None] + dream_offsets(replan, PATH_FRAMES)
        path = track[np.minimum(along, end)] - track[starts, None]
        decisions = _table(
            Decisions,
            frame=first_row + latest_frames(steps, starts),
            future=first_row + latest_frames(steps, starts[:, None] + dream_offsets(replan, self.dream_frames)),
            chunk=chunks,
            label=progress_deltas(episode.progress, episode.failed, starts, replan),
            finishes=(starts + replan >= end) & episode.success,
            success=np.full(len(starts), float(episode.success)),
            intervened=intervened,
            path=np.where((along <= end)[..., None], path, np.nan),
        )
        return frames, decisions


def _table(kind: type[Table], **columns: Any) -> Table:
    tensors = {name: torch.as_tensor(column) for name, column in columns.items()}
    return kind(**{name: tensor.float() if tensor.is_floating_point() else tensor for name, tensor in tensors.items()})


def _joined(tables: Sequence[Table]) -> Table:
    names = [field.name for field in fields(tables[0])]
    return type(tables[0])(**{name: torch.cat([getattr(table, name) for table in tables]) for name in names})
