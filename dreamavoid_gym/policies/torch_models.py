"""Any torch flow-matching model, and any torch diffusion model with a diffusers scheduler."""

from collections.abc import Callable, Mapping
from typing import Any, Literal

import numpy as np
import torch
from torch import Tensor, nn

from dreamavoid_gym.errors import DreamAvoidError
from dreamavoid_gym.observation import to_numpy
from dreamavoid_gym.policies.callable import reset_owner
from dreamavoid_gym.proposer.denoising import Denoiser

Network = Callable[[Tensor, Tensor, Any], Any]


class _TorchModel:
    """Calls `model(x, t, context)` on the model's device and in its dtype, for x (N, *noise_shape) and t (N,).

    `encode(observation)` returns the context for a batch of one: a tensor, or dicts, lists and tuples of them,
    which are repeated for the N candidates. With `frames` above 1 it gets a list of observations, oldest first.
    `decode(x, context)` un-normalises to (N, horizon, action_dim).
    """

    def __init__(
        self,
        model: Network,
        *,
        encode: Callable[[Any], Any],
        noise_shape: tuple[int, ...],
        decode: Callable[[Tensor, Any], Any] | None = None,
        steps: int = 10,
        replan: int | None = None,
        frames: int = 1,
    ) -> None:
        if steps < 1 or frames < 1:
            raise DreamAvoidError(f"steps and frames must be at least 1, not {steps!r} and {frames!r}.")
        self._model, self._decode, self.encode = model, decode, encode
        self.noise_shape, self.steps, self.replan, self.frames = tuple(noise_shape), steps, replan, frames
        owner = getattr(model, "__self__", model)
        self._module = owner.eval() if isinstance(owner, nn.Module) else nn.Identity()

    def reset(self) -> None:
        reset_owner(self._model)

    def join(self, contexts: list[Any]) -> Any:
        try:
            return _joined(contexts)
        except _NotJoinableError:
            return None

    def decode(self, context: Any, x: Tensor) -> np.ndarray:
        return to_numpy(self._decode(self._placed(x), _repeated(context, len(x))) if self._decode else x)

    def _placed(self, x: Tensor) -> Tensor:
        return x.to(next(self._module.parameters(), x))


class TorchFlowPolicy(_TorchModel):
    """The model returns dx/dt. `noise_at` is its time for pure noise: 1 as in openpi, or 0 as in GR00T.

    That has no default, because the wrong one gives nonsense and no error.
    """

    def __init__(self, model: Network, *, noise_at: Literal[0, 1], **parts: Any) -> None:
        if noise_at not in (0, 1):
            raise DreamAvoidError(f"noise_at must be 0 or 1, not {noise_at!r}.")
        super().__init__(model, **parts)
        self._noise_at = noise_at

    def velocity(self, context: Any, x: Tensor, time: float) -> Tensor:
        placed = self._placed(x)
        times = placed.new_full((len(x),), time if self._noise_at == 1 else 1 - time)
        velocity = self._model(placed, times, _repeated(context, len(x))).to(x)
        return velocity if self._noise_at == 1 else -velocity


class DiffusersPolicy(_TorchModel, Denoiser):
    """The model returns what `scheduler` expects. `steps` is by default the number that the scheduler is set to."""

    def __init__(self, model: Network, scheduler: Any, *, steps: int | None = None, **parts: Any) -> None:
        if not all(hasattr(scheduler, name) for name in ("step", "scale_model_input", "init_noise_sigma")):
            raise DreamAvoidError(
                f"A {type(scheduler).__name__} is not a diffusers noise scheduler; for a flow, use TorchFlowPolicy."
            )
        usual = getattr(scheduler, "num_inference_steps", None) or scheduler.config.num_train_timesteps
        super().__init__(model, steps=usual if steps is None else steps, **parts)
        self.scheduler = scheduler

    def predict(self, context: Any, x: Tensor, timestep: Tensor) -> Tensor:
        placed = self._placed(x)
        output = self._model(placed, timestep.to(placed.device).expand(len(x)), _repeated(context, len(x)))
        return output if isinstance(output, Tensor) else output.sample  # Diffusers' own models wrap their result.


class _NotJoinableError(Exception):
    pass


def _joined(parts: list[Any]) -> Any:
    first = parts[0]
    if all(isinstance(part, Tensor) and part.shape[:1] == (1,) and part.shape == first.shape for part in parts):
        return torch.cat(parts)
    if isinstance(first, Mapping) and all(part.keys() == first.keys() for part in parts):
        return {key: _joined([part[key] for part in parts]) for key in first}
    if type(first) in (list, tuple) and all(len(part) == len(first) for part in parts):
        return type(first)(_joined(list(column)) for column in zip(*parts, strict=True))
    if all(part is first for part in parts):
        return first
    raise _NotJoinableError


def _repeated(context: Any, count: int) -> Any:
    if isinstance(context, torch.Tensor) and context.ndim and len(context) == 1:
        return context.expand(count, *context.shape[1:])
    if isinstance(context, Mapping):
        return {key: _repeated(value, count) for key, value in context.items()}
    if type(context) in (list, tuple):
        return type(context)(_repeated(value, count) for value in context)
    return context
