"""Episodes as clips of 13 frames. Any recorded frame may start one."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from dreamavoid_gym.data.episode import Episode
from dreamavoid_gym.dreams.clip import frame_offsets
from dreamavoid_gym.interface import Interface
from dreamavoid_gym.observation import stack_views


@dataclass(frozen=True)
class Footage:
    """Rollouts keep only some frames. A missing one lies `between` the recorded ones `before` and `after` it."""

    views: Tensor  # uint8 (frames, cameras, size, size, 3)
    episode: Tensor  # (clips,), its place among those read.
    step: Tensor
    state: Tensor
    chunk: Tensor
    before: Tensor  # (clips, 13), rows of `views`.
    after: Tensor
    between: Tensor  # 0 where the frame was recorded.

    @classmethod
    def read(cls, episodes: Iterable[Episode], interface: Interface, size: int) -> "Footage":
        views, clips, rows = [], [], 0
        for index, episode in enumerate(episodes):
            views.append(stack_views([episode.images[name] for name in interface.cameras], size))
            clips.append(_clips(episode, index, rows, interface.replan))
            rows += len(views[-1])
        columns = (torch.from_numpy(np.concatenate(column)) for column in zip(*clips, strict=True))
        return cls(torch.cat(views), *(column.float() if column.is_floating_point() else column for column in columns))


def _clips(episode: Episode, index: int, first_row: int, replan: int) -> tuple[np.ndarray, ...]:
    kept, last = episode.frame_steps, len(episode.actions)
    if len(episode.plan_steps):
        # The rest of the last plan did not run. Holding still in its place would give the ending away.
        actions = np.concatenate([episode.actions[: episode.plan_steps[-1]], episode.plans[-1]])
        starts = kept[(kept < last) & (kept + replan <= len(actions))]
        chunks = actions[starts[:, None] + np.arange(replan)]
    else:
        starts = kept[kept < last]
        chunks = episode.chunks_from(starts, replan)
    places = np.interp(starts[:, None] + frame_offsets(replan), kept, np.arange(len(kept)))
    before, after = (first_row + rounded(places).astype(int) for rounded in (np.floor, np.ceil))
    return np.full(len(starts), index), starts, episode.states[starts], chunks, before, after, places % 1
