"""What a trigger or selector may know at a decision. Simulator state is not part of it."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Any, TypeVar

import numpy as np
import torch
from torch import Tensor

from dreamavoid_gym.observation import Observation, read_observation

if TYPE_CHECKING:
    from dreamavoid_gym.trigger.history import FrameHistory

T = TypeVar("T")


@dataclass
class Situation:
    raw: Any  # The environment's own observation.
    step: int
    replan: int | None  # How many actions of the chosen chunk will run; None for all.
    rng: np.random.Generator  # Seeded by the episode, apart from the policy's noise.
    history: "FrameHistory"
    _remembered: dict[Any, Any] = field(default_factory=dict)

    @cached_property
    def observation(self) -> Observation:
        return read_observation(self.raw)

    def features(self) -> Tensor:
        """Return the frozen encoder's (1, size) features of this frame."""
        return self.history.encode(self.step, self.observation)

    def state(self) -> Tensor:
        return torch.from_numpy(self.observation.state)[None]

    def once(self, compute: Callable[["Situation"], T]) -> T:
        """Return `compute(self)`, reusing it when a selector is called again with more candidates."""
        if compute not in self._remembered:
            self._remembered[compute] = compute(self)
        return self._remembered[compute]
