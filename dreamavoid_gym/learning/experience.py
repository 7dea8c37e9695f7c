"""Reading episodes into `Frames` and `Decisions`. Each frame goes through the frozen encoder once."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor
from tqdm import tqdm

from dreamavoid_gym.data.episode import Episode, Siblings
from dreamavoid_gym.data.gripper import GripperStages
from dreamavoid_gym.data.labels import critical_steps, hindsight, outcomes, progress_deltas
from dreamavoid_gym.envs import piperx
from dreamavoid_gym.evaluator.perception import PATH_FRAMES
from dreamavoid_gym.evaluator.world_model import dream_offsets
from dreamavoid_gym.learning.tables import Decisions, Frames, Tables, joined, table
from dreamavoid_gym.networks import ViewsCNN
from dreamavoid_gym.trigger.encoders import Encoder
from dreamavoid_gym.trigger.history import causal_window, latest_frames


@dataclass(frozen=True)
class Reader:
    encoder: Encoder
    trigger_frames: int
    trigger_stride: int
    dream_frames: int
    lead: int  # Steps from a phase's onset to its contact.
    tool_space: bool  # Hindsight measures between two PiperX tools, and not in the state itself.
    stages: GripperStages | None  # For episodes that tell no contacts.

    def read(self, paths: Sequence[Path], earlier: Tables | None = None) -> Tables:
        """Return the tables of `paths`, after the rows of `earlier`."""
        tables = [earlier] if earlier else []
        first_row = len(earlier[0].step) if earlier else 0
        for path in tqdm(paths, "encoding", unit="episode"):
            episode = self.load(path)
            tables.append(self.tables(episode, first_row))
            if episode.siblings:
                tables.append(self._sibling_tables(episode, episode.siblings, first_row))
            first_row += len(episode.frame_steps) + (len(episode.siblings.starts) if episode.siblings else 0)
        return joined(tables)

    def load(self, path: Path, images: bool = True) -> Episode:
        episode = Episode.load(path, images)
        return self.stages.annotate(episode) if self.stages else episode

    def geometry(self, episode: Episode) -> np.ndarray:
        return episode.geometry if episode.geometry.shape[1] else hindsight(episode, self._poses(episode.states))

    def _poses(self, states: np.ndarray) -> np.ndarray:
        return piperx.between_tools(states) if self.tool_space else states

    def _track(self, states: np.ndarray, geometry: np.ndarray) -> np.ndarray:
        return geometry if geometry.shape[-1] else np.append(self._poses(states), 0 * states[..., :1], axis=-1)

    def tables(self, episode: Episode, first_row: int) -> Tables:
        replan, steps = self.encoder.interface.replan, episode.frame_steps
        starts, chunks, intervened = episode.decisions(replan)
        last, track = len(episode.actions), self._track(episode.states, episode.geometry)
        contacts = critical_steps(episode, 2 * self.lead)
        ahead = contacts - starts[:, None]
        near = intervened | ((ahead <= 2 * self.lead) & (ahead > -self.lead)).any(axis=1)
        frames = self._frames(
            episode.images,
            near[latest_frames(starts, steps)],
            first_row,
            contacts,
            step=steps,
            lived=np.ones(len(steps), bool),
            state=episode.states[steps],
            reward=np.where(episode.failed, -1, episode.progress)[steps],
            geometry=self.geometry(episode)[steps],
            track=track[steps],
            past=first_row + causal_window(steps, steps, self.trigger_frames, self.trigger_stride),
        )
        end = episode.failed.argmax() if episode.failed[-1] else last if episode.success else np.inf
        along = np.minimum(starts[:, None] + dream_offsets(replan, PATH_FRAMES), last)
        # That a demonstrator went on to succeed says nothing of the policy's chances.
        known = (end - starts <= replan) | bool(len(episode.plan_steps))
        forgone = np.full(len(starts), np.nan) if episode.forgone is None else episode.forgone
        decisions = table(
            Decisions,
            frame=first_row + latest_frames(steps, starts),
            sibling=np.zeros(len(starts), bool),
            future=first_row + latest_frames(steps, starts[:, None] + dream_offsets(replan, self.dream_frames)),
            chunk=chunks,
            label=progress_deltas(episode.progress, episode.failed, starts, replan),
            finishes=(starts + replan >= last) & episode.success,
            success=np.where(known, outcomes(episode.success, forgone), np.nan),
            ends_in=(end - starts).astype(float),
            lasts=np.minimum(last - starts, replan),
            path=track[along] - track[starts, None],
        )
        return frames, decisions

    def _sibling_tables(self, episode: Episode, tried: Siblings, first_row: int) -> Tables:
        replan, count = self.encoder.interface.replan, len(tried.starts)
        rows = (first_row + len(episode.frame_steps) + np.arange(count))[:, None]
        track, ended = self._track(tried.states, tried.geometry), tried.success | tried.failed
        lived = episode.progress[np.minimum(tried.starts + tried.lengths, len(episode.actions))]
        progress = np.where(np.isnan(tried.progress), lived, tried.progress)
        frames = self._frames(
            tried.images,
            np.ones(count, bool),
            first_row,
            critical_steps(episode, 2 * self.lead),
            step=tried.starts + tried.lengths,
            lived=np.zeros(count, bool),
            state=tried.states[:, -1],
            reward=np.where(tried.failed, -1.0, progress),
            geometry=track[:, -1] if tried.geometry.shape[-1] else np.full_like(track[:, -1], np.nan),
            track=track[:, -1],
            past=rows.repeat(self.trigger_frames, axis=1),
        )
        origins = self._track(episode.states, episode.geometry)[tried.starts, None]
        decisions = table(
            Decisions,
            frame=first_row + latest_frames(episode.frame_steps, tried.starts),
            sibling=np.ones(count, bool),
            future=rows.repeat(len(dream_offsets(replan, self.dream_frames)), axis=1),
            chunk=tried.plans,
            label=np.where(tried.failed, -1.0, progress - episode.progress[tried.starts]),
            finishes=tried.success,
            success=np.where(ended, tried.success, np.nan),
            ends_in=np.where(ended, tried.lengths, np.inf),
            lasts=tried.lengths,
            path=track[:, dream_offsets(replan, PATH_FRAMES) - 1] - origins,
        )
        return frames, decisions

    def _frames(
        self, images: dict[str, np.ndarray], critical: np.ndarray, episode: int, contacts: np.ndarray, **columns: Any
    ) -> Frames:
        features, views = self._see(images, critical)
        return table(
            Frames,
            episode=np.full(len(critical), episode),
            features=features,
            contact_steps=np.tile(contacts, (len(critical), 1)),
            critical=critical,
            views=views,
            **columns,
        )

    @torch.no_grad()
    def _see(self, images: dict[str, np.ndarray], critical: np.ndarray) -> tuple[Tensor, Tensor]:
        clips = [images[name] for name in self.encoder.interface.cameras]
        return self.encoder(clips), ViewsCNN.prepare([clip[critical] for clip in clips])
