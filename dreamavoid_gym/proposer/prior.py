"""A policy's distribution over chunks for one observation, which is encoded once however many are drawn."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from functools import cached_property, partial
from typing import Any

import numpy as np
import torch

from dreamavoid_gym.errors import MismatchError, NonFiniteActionError
from dreamavoid_gym.proposer.dynamics import SAMPLERS, integrate
from dreamavoid_gym.proposer.protocol import FlowPolicy, Policy, PriorPolicy, SamplingPolicy
from dreamavoid_gym.randomness import NoiseStream


class Prior(ABC):
    """Building one takes the same noise from the policy's stream whatever is drawn later, so methods stay paired."""

    @cached_property
    def base(self) -> np.ndarray:
        """The chunk that the unwrapped policy would run, (horizon, action_dim)."""
        chunk = self._base()
        if not np.isfinite(chunk).all():
            raise NonFiniteActionError("The policy's own chunk holds NaN or infinity, so no action was sent.")
        return chunk

    def draw_base_with(self, others: Sequence[Any]) -> None:  # noqa: B027 (Most can only wait to be asked.)
        """Work out `base` for this and for the policy's priors of other observations, in one batch if it can."""

    @abstractmethod
    def _base(self) -> np.ndarray: ...

    @abstractmethod
    def draw(self, count: int, noise: NoiseStream, sampler: str, level: float, with_base: bool) -> np.ndarray:
        """Return (count, horizon, action_dim), from the named sampler, led by the base chunk if `with_base`."""


class FlowPrior(Prior):
    def __init__(self, policy: FlowPolicy, observation: Any, own_noise: NoiseStream) -> None:
        self._policy, self._context = policy, policy.encode(observation)
        self._start = own_noise.normal(1, *policy.noise_shape)
        self._end: torch.Tensor | None = None

    @torch.no_grad()
    def draw_base_with(self, others: Sequence["FlowPrior"]) -> None:
        priors = [self, *others]
        if (context := joined_context(self._policy, [prior._context for prior in priors])) is not None:
            ends = self._integrate(context, torch.cat([prior._start for prior in priors]), None)
            for prior, end in zip(priors, ends.split(1), strict=True):
                prior._end = end

    def _base(self) -> np.ndarray:
        return self._decode(self._integrate(self._context, self._start, None) if self._end is None else self._end)[0]

    def draw(self, count: int, noise: NoiseStream, sampler: str, level: float, with_base: bool) -> np.ndarray:
        start, levels = noise.normal(count, *self._policy.noise_shape), torch.full((count,), float(level))
        if with_base:
            start[0], levels[0] = self._start[0], 0.0
        dynamics = SAMPLERS[sampler]
        sde = (dynamics, levels, noise.normal(self._policy.steps, *start.shape)) if dynamics else None
        return self._decode(self._integrate(self._context, start, sde))

    def _integrate(self, context: Any, start: torch.Tensor, sde: Any) -> torch.Tensor:
        return integrate(partial(self._policy.velocity, context), start, self._policy.steps, sde)

    def _decode(self, end: torch.Tensor) -> np.ndarray:
        return checked_chunks(self._policy.decode(self._context, end), len(end))


class SampledPrior(Prior):
    def __init__(self, policy: SamplingPolicy, observation: Any, own_noise: NoiseStream) -> None:
        self._sample = partial(policy.sample_chunk, observation)
        with own_noise.as_globals():
            self._own = self._sample()

    def _base(self) -> np.ndarray:
        return self._own

    def draw(self, count: int, noise: NoiseStream, sampler: str, level: float, with_base: bool) -> np.ndarray:
        # The base chunk is one more independent sample, and is already paid for.
        with noise.as_globals():
            return np.stack([self._own, *(self._sample() for _ in range(count - 1))])


def joined_context(policy: Any, contexts: list[Any]) -> Any:
    return policy.join(contexts) if hasattr(policy, "join") else None


def checked_chunks(chunks: np.ndarray, count: int) -> np.ndarray:
    if chunks.ndim != 3 or len(chunks) != count:
        raise MismatchError(f"A policy must decode to ({count}, horizon, action_dim), not {chunks.shape}.")
    return chunks


def prior_of(policy: Policy, observation: Any, own_noise: NoiseStream) -> Prior:
    return prior_maker(policy)(observation, own_noise)


def prior_maker(policy: Policy) -> Callable[[Any, NoiseStream], Prior]:
    """Return `prior_of` for one policy, whose kind is then looked up only once."""
    if isinstance(policy, PriorPolicy):
        return policy.prior
    return partial(FlowPrior, policy) if isinstance(policy, FlowPolicy) else partial(SampledPrior, policy)


def samplers_of(policy: Policy) -> tuple[str, ...]:
    if isinstance(policy, PriorPolicy):
        return policy.samplers
    return tuple(SAMPLERS) if isinstance(policy, FlowPolicy) else ("ode",)
