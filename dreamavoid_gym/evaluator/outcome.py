"""The `dreamavoid` evaluator: see a few numbers of geometry, dream how they change, and judge that path.

A network that scores pixels directly memorises scenes before it learns geometry. This one has a narrow
middle, so its dream and its judge have no room to recognise a scene.
"""

import numpy as np
import torch
from torch import Tensor, nn

from dreamavoid_gym.interface import Interface
from dreamavoid_gym.networks import MotionEncoder, Standardiser, ViewsCNN, mlp
from dreamavoid_gym.situation import Situation
from dreamavoid_gym.storage import Model

PATH_FRAMES = 6


class Perception(Model):
    """Estimates the geometry from the cameras, the frozen features and the state."""

    def __init__(self, interface: Interface, feature_size: int, geometry_size: int) -> None:
        super().__init__(interface, feature_size=feature_size, geometry_size=geometry_size)
        self.vision = ViewsCNN(len(interface.cameras), 64)
        self.features = Standardiser(feature_size)
        self.state = Standardiser(interface.state_dim)
        self.geometry = Standardiser(geometry_size)
        self.head = mlp(self.vision.size + feature_size + interface.state_dim, 192, 192, geometry_size)

    def forward(self, views: Tensor, features: Tensor, states: Tensor) -> Tensor:
        """Return standardised geometry, (batch, geometry_size)."""
        return self.head(torch.cat([self.vision(views), self.features(features), self.state(states)], dim=1))


class OutcomeEvaluator(Model):
    scores_are_chances = True

    def __init__(self, interface: Interface, feature_size: int, geometry_size: int, judges: int = 4) -> None:
        super().__init__(interface, feature_size=feature_size, geometry_size=geometry_size, judges=judges)
        frames = min(interface.replan, PATH_FRAMES)
        self.perception = Perception(interface, feature_size, geometry_size)
        self.motion = MotionEncoder(interface)
        self.change = mlp(geometry_size + self.motion.size, 192, 192, frames * geometry_size)
        self.judges = nn.ModuleList(mlp((frames + 1) * geometry_size, 96, 96, 1) for _ in range(judges))

    def dream(self, geometry: Tensor, motion: Tensor) -> Tensor:
        """Return the path of the geometry under a chunk, (batch, frames, geometry_size)."""
        change = self.change(torch.cat([geometry, motion], dim=1))
        return geometry[:, None] + change.unflatten(1, (-1, geometry.shape[1]))

    def judge(self, geometry: Tensor, path: Tensor) -> Tensor:
        """Return each judge's logit that the episode succeeds, (batch, judges)."""
        story = torch.cat([geometry, path.flatten(1)], dim=1)
        return torch.cat([judge(story) for judge in self.judges], dim=1)

    def score(self, situation: Situation, candidates: np.ndarray) -> np.ndarray:
        """Return the chance of success, marked down where the judges disagree so that a search cannot game one."""
        count = len(candidates)
        geometry = situation.once(self._perceive).expand(count, -1)
        motion = self.motion(situation.state().expand(count, -1), torch.tensor(candidates, dtype=torch.float32))
        logits = self.judge(geometry, self.dream(geometry, motion)).double()
        return (logits.mean(dim=1) - logits.std(dim=1, correction=0)).sigmoid().numpy()

    def _perceive(self, situation: Situation) -> Tensor:
        views = ViewsCNN.prepare(self.interface.clips(situation.observation))
        return self.perception(views, situation.features(), situation.state())
