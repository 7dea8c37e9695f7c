"""The shapes a policy can take. Any of them may also have:

- `reset()`, which is called at each episode's start;
- `frames`: above 1, the policy gets a list of that many consecutive observations, oldest first;
- `default_replan`: the actions to run from each chunk when neither `replan` nor a checkpoint says;
- `join(contexts)`: one context for a batch whose rows belong to these, or None. Vector environments then share steps.
"""

from typing import TYPE_CHECKING, Any, Protocol, runtime_checkable

import numpy as np
from torch import Tensor

from dreamavoid_gym.randomness import NoiseStream

if TYPE_CHECKING:
    from dreamavoid_gym.proposer.prior import Prior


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


@runtime_checkable
class PriorPolicy(Protocol):
    """One that brings its own way to draw candidates: a diffusion scheduler, or a server."""

    replan: int | None
    samplers: tuple[str, ...]  # Those it can truly give. Any other is replaced by "ode", and results say so.

    def prior(self, observation: Any, own_noise: NoiseStream) -> "Prior": ...


Policy = FlowPolicy | SamplingPolicy | PriorPolicy
