"""The paper's evaluator and ours, judging video from any `WorldModel`. They see a dream as they see the cameras."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from dreamavoid_gym.dreams.clip import WorldModel, frames_at
from dreamavoid_gym.evaluator.perception import PATH_FRAMES
from dreamavoid_gym.evaluator.survival import SurvivalEvaluator
from dreamavoid_gym.evaluator.value_model import ValueModel
from dreamavoid_gym.evaluator.world_model import dream_offsets
from dreamavoid_gym.interface import Interface
from dreamavoid_gym.networks import MotionEncoder, Standardiser, ViewsCNN, mlp
from dreamavoid_gym.situation import Situation
from dreamavoid_gym.storage import Model
from dreamavoid_gym.trigger.encoders import Encoder


class Viewer(Model):
    """It watches a world model's dreams. That model and the encoder are stored apart, and shared."""

    def connect(self, world: WorldModel, encoder: Encoder) -> None:
        self._sources = world, encoder  # In a tuple, torch neither saves nor trains them.

    @property
    def world(self) -> WorldModel:
        return self._sources[0]

    def watch(self, images: Sequence[np.ndarray], states: np.ndarray, chunks: np.ndarray) -> Tensor:
        """Dream each chunk, and return what the evaluator takes from those frames, (chunks, frames, size)."""
        raise NotImplementedError

    def _watch_candidates(self, situation: Situation, candidates: np.ndarray) -> Tensor:
        seen = situation.observation
        return self.watch(self.interface.clips(seen), seen.state[None], candidates)

    def _dreamed(
        self, images: Sequence[np.ndarray], states: np.ndarray, chunks: np.ndarray, offsets: np.ndarray
    ) -> tuple[list[np.ndarray], Tensor]:
        """Return the frames at `offsets` as one long clip per camera, and their frozen features."""
        dreams = self.world.dream(images, states, chunks, frames_at(offsets, self.interface.replan))
        clips = [dream.reshape(-1, *dream.shape[2:]) for dream in dreams]
        return clips, self._sources[1](clips) if self.config["feature_size"] else torch.zeros(len(clips[0]), 0)


class PixelProgressEvaluator(Viewer):
    """The paper's Dream Evaluator: the progress that the dreamed frames show."""

    def __init__(self, interface: Interface, feature_size: int, frames: int, width: int, layers: int) -> None:
        super().__init__(interface, feature_size=feature_size, frames=frames, width=width, layers=layers)
        self.features, self.motion = Standardiser(feature_size), MotionEncoder(interface)
        self.value = ValueModel(feature_size, self.motion.size, frames, width, layers)

    def watch(self, images: Sequence[np.ndarray], states: np.ndarray, chunks: np.ndarray) -> Tensor:
        offsets = dream_offsets(self.interface.replan, self.config["frames"])
        return self.features(self._dreamed(images, states, chunks, offsets)[1]).unflatten(0, (len(chunks), -1))

    def score(self, situation: Situation, candidates: np.ndarray) -> np.ndarray:
        count = len(candidates)
        motion = self.motion(situation.state().expand(count, -1), torch.tensor(candidates, dtype=torch.float32))
        present = self.features(situation.features()).expand(count, -1)
        return self.value(present, motion, self._watch_candidates(situation, candidates)).numpy()


class PixelSurvivalEvaluator(SurvivalEvaluator, Viewer):
    """`dreamavoid`, with the path of the geometry perceived in dreamed frames.

    Perception also needs the robot's state, which video does not hold. Where actions are targets for it, they stand in.
    """

    def __init__(self, interface: Interface, feature_size: int, geometry_size: int, **options: Any) -> None:
        super().__init__(interface, feature_size, geometry_size, **options)
        frames = min(interface.replan, PATH_FRAMES)
        self.lag = nn.Linear(frames, frames, bias=False)
        self.change = mlp(6 * geometry_size + feature_size + frames, 160, 160, geometry_size)
        with torch.no_grad():
            self.lag.weight.copy_(torch.eye(frames))
            self.change.get_parameter("6.weight").mul_(0.1)

    def watch(self, images: Sequence[np.ndarray], states: np.ndarray, chunks: np.ndarray) -> Tensor:
        """Return how geometry and features differ from the dream's own first frame, so that its blur cancels."""
        offsets = dream_offsets(self.interface.replan, PATH_FRAMES)
        clips, features = self._dreamed(images, states, chunks, np.append(0, offsets))
        poses = torch.tensor(states).float()[:, None].expand(len(chunks), len(offsets) + 1, -1).clone()
        if self.interface.absolute_actions:
            poses[:, 1:] = torch.tensor(chunks[:, offsets - 1])
        geometry = self.perception(ViewsCNN.prepare(clips), features, poses.flatten(0, 1))
        seen = torch.cat([geometry, self.perception.features(features)], dim=1).unflatten(0, (len(chunks), -1))
        return seen[:, 1:] - seen[:, :1]

    def describe(self, situation: Situation, candidates: np.ndarray) -> Tensor:
        return self._watch_candidates(situation, candidates)

    def dream(self, geometry: Tensor, motion: Tensor) -> Tensor:
        """Return the path, where `motion` is what `watch` saw, with a learned correction for reading dreams."""
        moved, features = motion.tensor_split([geometry.shape[1]], dim=2)
        moved, start = self.lag(moved.mT).mT, geometry[:, None].expand_as(moved)
        places = [start, self.focus(start) / 3, moved, moved.diff(dim=1, prepend=0 * moved[:, :1])]
        ends = [start + moved, self.focus(start + moved) / 3]
        which = torch.eye(moved.shape[1]).expand(len(moved), -1, -1)
        return ends[0] + self.change(torch.cat([*places, *ends, features, which], dim=2))
