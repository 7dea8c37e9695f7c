"""The two shapes a policy can take. Either may also have `reset()`, which is called at each episode's start."""

from typing import Any, Protocol, runtime_checkable

import numpy as np
from torch import Tensor


@runtime_checkable
class FlowPolicy(Protocol):
    """A flow whose time runs from 1 (noise) to 0 (actions) in `steps` Euler steps."""

    noise_shape: tuple[int, ...]
    steps: int
    replan: int | None  # Actions run from each chunk; None for the checkpoint's number, or else all.

    def encode(self, observation: Any) -> Any:
        """Do, once, all the work that does not depend on the noise."""

    def velocity(self, context: Any, x: Tensor, time: float) -> Tensor:
        """Return noise minus action for a batch `x` of shape (N, *noise_shape)."""

    def decode(self, context: Any, x: Tensor) -> np.ndarray:
        """Return environment actions, (N, horizon, action_dim)."""


@runtime_checkable
class SamplingPolicy(Protocol):
    """A black box. Its candidates can only be repeated samples."""

    replan: int | None

    def sample_chunk(self, observation: Any) -> np.ndarray:
        """Return one chunk, (horizon, action_dim)."""


Policy = FlowPolicy | SamplingPolicy
