"""Any torch flow-matching model."""

from collections.abc import Callable, Mapping
from typing import Any, Literal

import numpy as np
import torch
from torch import Tensor, nn

from dreamavoid_gym.errors import DreamAvoidError
from dreamavoid_gym.observation import to_numpy
from dreamavoid_gym.policies.callable import reset_owner


class TorchFlowPolicy:
    """Adapts `model(x, t, context)`, which returns dx/dt for x (N, *noise_shape) and t (N,).

    `encode(observation)` returns the context for a batch of one: a tensor, or dicts, lists and tuples of them,
    which are repeated for the N candidates. `decode(x, context)` un-normalises to (N, horizon, action_dim).
    `noise_at` is the model's time for pure noise: 1 as in openpi, or 0 as in GR00T. It has no default,
    because the wrong one gives nonsense and no error.
    """

    def __init__(
        self,
        model: Callable[[Tensor, Tensor, Any], Tensor],
        *,
        encode: Callable[[Any], Any],
        noise_shape: tuple[int, ...],
        noise_at: Literal[0, 1],
        decode: Callable[[Tensor, Any], Any] | None = None,
        steps: int = 10,
        replan: int | None = None,
    ) -> None:
        if noise_at not in (0, 1) or steps < 1:
            raise DreamAvoidError(f"noise_at must be 0 or 1 and steps at least 1, not {noise_at!r} and {steps!r}.")
        self._model, self._decode, self._noise_at = model, decode, noise_at
        self.encode, self.noise_shape, self.steps, self.replan = encode, tuple(noise_shape), steps, replan
        owner = getattr(model, "__self__", model)
        self._module = owner.eval() if isinstance(owner, nn.Module) else nn.Identity()

    def reset(self) -> None:
        reset_owner(self._model)

    def velocity(self, context: Any, x: Tensor, time: float) -> Tensor:
        placed = self._placed(x)
        times = placed.new_full((len(x),), time if self._noise_at == 1 else 1 - time)
        velocity = self._model(placed, times, _repeated(context, len(x))).to(x)
        return velocity if self._noise_at == 1 else -velocity

    def decode(self, context: Any, x: Tensor) -> np.ndarray:
        return to_numpy(self._decode(self._placed(x), _repeated(context, len(x))) if self._decode else x)

    def _placed(self, x: Tensor) -> Tensor:
        return x.to(next(self._module.parameters(), x))


def _repeated(context: Any, count: int) -> Any:
    if isinstance(context, torch.Tensor) and context.ndim and len(context) == 1:
        return context.expand(count, *context.shape[1:])
    if isinstance(context, Mapping):
        return {key: _repeated(value, count) for key, value in context.items()}
    if type(context) in (list, tuple):
        return type(context)(_repeated(value, count) for value in context)
    return context
