"""The cameras and sizes that a set of models was trained for, and the checks that refuse anything else."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from dreamavoid_gym.errors import MismatchError
from dreamavoid_gym.observation import Observation

ANY_HORIZON = 0  # Recordings do not say how long a policy's chunks are, and models read only `replan` actions of one.


@dataclass(frozen=True)
class Interface:
    cameras: dict[str, list[int]]  # Name to height and width.
    state_dim: int
    action_low: list[float]
    action_high: list[float]
    horizon: int  # Actions in a chunk.
    replan: int  # Actions run from each chunk.
    absolute_actions: bool  # Actions are targets for the state, so models see them relative to it.

    def is_sound(self) -> bool:
        """Say whether values that were read from a file could have been written by training."""
        sizes = [self.replan, *(side for size in self.cameras.values() for side in size)]
        limits = np.array([self.action_low, self.action_high], float)
        return (
            all(type(size) is int for size in [*sizes, self.state_dim, self.horizon])
            and min(sizes) > 0
            and type(self.absolute_actions) is bool
            and limits.ndim == 2
            and bool((limits[0] <= limits[1]).all())
        )

    @property
    def action_dim(self) -> int:
        return len(self.action_low)

    def clips(self, observation: Observation) -> list[np.ndarray]:
        """Return the cameras in training order, each as a clip of one frame."""
        return [observation.cameras[name][None] for name in self.cameras]

    def check_observation(self, observation: Observation) -> None:
        found = {name: list(image.shape[:2]) for name, image in observation.cameras.items()}
        if any(found.get(name) != size for name, size in self.cameras.items()):
            hint = self._hint("--cameras RECORDED=LIVE") if self.cameras.keys() - found.keys() else ""
            raise _mismatch("cameras", self.cameras, "the observation has", found or "none", hint)
        if len(observation.state) != self.state_dim:
            raise _mismatch("a state of size", self.state_dim, "the observation's has size", len(observation.state))

    def check_chunk(self, shape: tuple[int, ...]) -> None:
        least = (self.horizon or self.replan, self.action_dim)
        longer = self.horizon == ANY_HORIZON and tuple(shape[1:]) == least[1:] and shape[0] > self.replan
        if tuple(shape) != least and not longer:
            raise _mismatch("chunks of (horizon, size)", least, "the policy gives", shape, self._hint("--replan"))

    def check_action_shape(self, shape: tuple[int, ...] | None) -> None:
        if shape != (self.action_dim,):
            raise _mismatch("actions of shape", (self.action_dim,), "the environment takes", shape)

    def check_replan(self, replan: int | None) -> None:
        if replan not in (None, self.replan):
            raise _mismatch("a replanning interval of", self.replan, "the policy's is", replan, self._hint("--replan"))

    def _hint(self, flag: str) -> str:
        return f" `dreamavoid train --data` takes {flag}." if self.horizon == ANY_HORIZON else ""


def _mismatch(what: str, trained: Any, other_side: str, found: Any, hint: str = "") -> MismatchError:
    return MismatchError(f"The checkpoint was trained for {what} {trained}, but {other_side} {found}.{hint}")
