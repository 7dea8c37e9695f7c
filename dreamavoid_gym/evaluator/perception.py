"""Seeing a scene as a few numbers of geometry, and scoring candidates from those alone.

A network that scores pixels directly memorises scenes before it learns geometry. These have a narrow
middle, so what lies behind it has no room to recognise a scene.
"""

import numpy as np
import torch
from torch import Tensor, nn

from dreamavoid_gym.envs import piperx
from dreamavoid_gym.interface import Interface
from dreamavoid_gym.networks import MotionEncoder, Standardiser, ViewsCNN, mlp
from dreamavoid_gym.situation import Situation
from dreamavoid_gym.storage import Model

PATH_FRAMES = 6


class Perception(nn.Module):
    """Estimates the geometry from the cameras, the frozen features and the state."""

    def __init__(self, interface: Interface, feature_size: int, geometry_size: int) -> None:
        super().__init__()
        self.vision = ViewsCNN(len(interface.cameras), 64)
        self.features = Standardiser(feature_size)
        self.state = Standardiser(interface.state_dim)
        self.geometry = Standardiser(geometry_size)
        self.head = mlp(self.vision.size + feature_size + interface.state_dim, 192, 192, geometry_size)

    def forward(self, views: Tensor, features: Tensor, states: Tensor) -> Tensor:
        """Return standardised geometry, (batch, geometry_size)."""
        return self.head(torch.cat([self.vision(views), self.features(features), self.state(states)], dim=1))


class SightPerception(Perception):
    """For PiperX arms with no simulator. It reads the cameras alone.

    Given the pose or a policy's features, it learns from successes where the policy aims, and so shares its misses.
    """

    moving: Tensor  # Which numbers of the geometry ever change.

    def __init__(self, interface: Interface, feature_size: int, geometry_size: int) -> None:
        super().__init__(interface, feature_size, geometry_size)
        self.head = mlp(self.vision.size, 192, 192, geometry_size)
        self.register_buffer("moving", torch.ones(geometry_size, dtype=torch.bool))

    def forward(self, views: Tensor, features: Tensor, states: Tensor) -> Tensor:
        return self.head(self.vision(views)) * self.moving / 2


class ToolPerception(Perception):
    """What stored checkpoints with `tool_space` hold: a linear map of the tools' poses, and the rest from a network."""

    remainder: Tensor  # The spread that `from_pose` leaves.

    def __init__(self, interface: Interface, feature_size: int, geometry_size: int) -> None:
        super().__init__(interface, feature_size, geometry_size)
        self.from_pose = nn.Linear(interface.state_dim, geometry_size)
        self.register_buffer("remainder", torch.ones(geometry_size))

    def forward(self, views: Tensor, features: Tensor, states: Tensor) -> Tensor:
        poses = torch.tensor(piperx.to_tool_space(states.numpy()), dtype=torch.float32)
        return self.from_pose(self.state(poses)) + super().forward(views, features, poses) * self.remainder


class Focus(nn.Module):
    """Units for standardised geometry in which the last millimetre before a contact is large."""

    mix: Tensor  # Applied after standardising.
    centre: Tensor  # Where successes make contact,
    width: Tensor  # and how much they vary there.

    def __init__(self, size: int) -> None:
        super().__init__()
        self.register_buffer("mix", torch.eye(size))
        self.register_buffer("centre", torch.zeros(size))
        self.register_buffer("width", torch.ones(size))

    def forward(self, geometry: Tensor) -> Tensor:
        return ((geometry - self.centre) / self.width).asinh()


class PerceivingEvaluator(Model):
    """Subclasses give `logits`: each of several judges' log-odds that the episode succeeds."""

    scores_are_chances = True

    def __init__(
        self,
        interface: Interface,
        feature_size: int,
        geometry_size: int,
        judges: int = 4,
        tool_space: bool = False,
        by_sight: bool = False,
    ) -> None:
        sizes = {"feature_size": feature_size, "geometry_size": geometry_size, "judges": judges}
        super().__init__(interface, **sizes, tool_space=tool_space, by_sight=by_sight)
        kind = SightPerception if by_sight else ToolPerception if tool_space else Perception
        self.perception = kind(interface, feature_size, geometry_size)
        self.motion = MotionEncoder(interface)

    def logits(self, geometry: Tensor, motion: Tensor) -> Tensor:
        """Map (batch, geometry_size) and (batch, motion.size) to (batch, judges)."""
        raise NotImplementedError

    def score(self, situation: Situation, candidates: np.ndarray) -> np.ndarray:
        """Return the chance of success, marked down where the judges disagree so that a search cannot game one."""
        geometry = situation.once(self._perceive).expand(len(candidates), -1)
        logits = self.logits(geometry, self.describe(situation, candidates)).double()
        return (logits.mean(dim=1) - logits.std(dim=1, correction=0)).sigmoid().numpy()

    def describe(self, situation: Situation, candidates: np.ndarray) -> Tensor:
        """Return the `motion` of each candidate, as `logits` takes it."""
        return self.motion(situation.state().expand(len(candidates), -1), torch.tensor(candidates, dtype=torch.float32))

    def _perceive(self, situation: Situation) -> Tensor:
        views = ViewsCNN.prepare(self.interface.clips(situation.observation))
        features = situation.features() if self.config["feature_size"] else torch.zeros(1, 0)
        return self.perception(views, features, situation.state())
