"""Candidates from a diffusion policy. Its own diffusers scheduler takes the steps, and DDIM's η is the noise level."""

import copy
import inspect
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np
import torch
from torch import Tensor

from dreamavoid_gym.proposer.prior import Prior, checked_chunks, joined_context
from dreamavoid_gym.randomness import NoiseStream


class Denoiser(ABC):
    """A `PriorPolicy` made from a model that predicts what its scheduler expects, usually the noise."""

    scheduler: Any
    noise_shape: tuple[int, ...]
    steps: int
    encode: Callable[[Any], Any]
    decode: Callable[[Any, Tensor], np.ndarray]

    @abstractmethod
    def predict(self, context: Any, x: Tensor, timestep: Tensor) -> Tensor: ...

    @property
    def samplers(self) -> tuple[str, ...]:
        """DDPM is an SDE already, at its own level. Schedulers without η can only be repeated."""
        stochastic = "eta" in _step_options(self.scheduler) or type(self.scheduler).__name__ == "DDPMScheduler"
        return ("sde", "ode") if stochastic else ("ode",)

    def prior(self, observation: Any, own_noise: NoiseStream) -> Prior:
        return _DenoisingPrior(self, observation, own_noise)


class _Chains:
    """Rows that share a source of noise. They get a scheduler of their own, because many keep state between steps."""

    def __init__(self, policy: Denoiser, count: int, noise: NoiseStream, eta: float) -> None:
        self.scheduler = copy.deepcopy(policy.scheduler)
        self.scheduler.set_timesteps(policy.steps)
        self.x = noise.normal(count, *policy.noise_shape) * self.scheduler.init_noise_sigma
        options = {"generator": noise.generator, "eta": eta}
        self._step = partial(
            self.scheduler.step, **{k: options[k] for k in options.keys() & _step_options(self.scheduler)}
        )

    def step(self, prediction: Tensor, timestep: Tensor) -> None:
        self.x = self._step(prediction, timestep, self.x).prev_sample


class _DenoisingPrior(Prior):
    def __init__(self, policy: Denoiser, observation: Any, own_noise: NoiseStream) -> None:
        self._policy, self._context, self._own_noise = policy, policy.encode(observation), own_noise
        self._own: np.ndarray | None = None

    @torch.no_grad()
    def draw_base_with(self, others: Sequence["_DenoisingPrior"]) -> None:
        priors = [self, *others]
        if (context := joined_context(self._policy, [prior._context for prior in priors])) is not None:
            ends = self._denoise(context, [_Chains(self._policy, 1, prior._own_noise, 0.0) for prior in priors])
            for prior, end in zip(priors, ends.split(1), strict=True):
                prior._own = prior._decode(end)[0]

    def _base(self) -> np.ndarray:
        if self._own is None:
            self._own = self._run(_Chains(self._policy, 1, self._own_noise, 0.0))[0]
        return self._own

    def draw(self, count: int, noise: NoiseStream, sampler: str, level: float, with_base: bool) -> np.ndarray:
        if count == with_base:
            return self._base()[None]
        chains = _Chains(self._policy, count - with_base, noise, min(level, 1.0) if sampler == "sde" else 0.0)
        if self._own is None:
            # The base chunk rides along even if unwanted: a scheduler draws noise as it steps, and later
            # decisions must find the policy's stream where the bare policy would have left it.
            self._own, *others = self._run(_Chains(self._policy, 1, self._own_noise, 0.0), chains)
        else:
            others = list(self._run(chains))
        return np.stack([self._own] * with_base + others)

    def _run(self, *groups: _Chains) -> np.ndarray:
        return self._decode(self._denoise(self._context, groups))

    def _decode(self, end: Tensor) -> np.ndarray:
        return checked_chunks(self._policy.decode(self._context, end), len(end))

    def _denoise(self, context: Any, groups: Sequence[_Chains]) -> Tensor:
        sizes = [len(group.x) for group in groups]
        for timestep in groups[0].scheduler.timesteps:
            x = torch.cat([group.scheduler.scale_model_input(group.x, timestep) for group in groups])
            predictions = self._policy.predict(context, x, timestep).to(x).split(sizes)
            for group, prediction in zip(groups, predictions, strict=True):
                group.step(prediction, timestep)
        return torch.cat([group.x for group in groups])


def _step_options(scheduler: Any) -> set[str]:
    return set(inspect.signature(scheduler.step).parameters)
