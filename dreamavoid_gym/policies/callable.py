"""Any function from an observation to a chunk of actions."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from dreamavoid_gym.errors import MismatchError
from dreamavoid_gym.observation import to_numpy


def reset_owner(function: Callable[..., Any]) -> None:
    """Call `reset()` on a callable object, or on the object that a method belongs to, if it has one."""
    owner = getattr(function, "__self__", function)
    if hasattr(owner, "reset"):
        owner.reset()


class CallablePolicy:
    """`sample` returns an array or tensor of shape (horizon, action_dim), alone or under the key "actions".

    Noise it takes from torch's, numpy's or Python's global generator follows the episode's seed.
    An intervention calls it several times on one observation, so a call must not change what the next one sees.
    """

    def __init__(self, sample: Callable[[Any], Any], replan: int | None = None) -> None:
        self._sample, self.replan = sample, replan

    def reset(self) -> None:
        reset_owner(self._sample)

    def sample_chunk(self, observation: Any) -> np.ndarray:
        result = self._sample(observation)
        chunk = to_numpy(result.get("actions") if isinstance(result, Mapping) else result)
        if chunk.ndim == 3 and len(chunk) == 1:
            chunk = chunk[0]
        if chunk.ndim != 2 or not chunk.size:
            raise MismatchError(
                'A policy must return a chunk of shape (horizon, action_dim), alone or under the key "actions"; '
                f"this one returned a {type(result).__name__} that gives shape {chunk.shape}."
            )
        return chunk.copy()  # The policy may write its next chunk into the same memory.
