"""The named proposers, and the wider candidates that `dreamavoid` tries when all of theirs look bad."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from dreamavoid_gym.interface import ANY_HORIZON, Interface
from dreamavoid_gym.proposer.prior import Prior
from dreamavoid_gym.randomness import NoiseStream

Proposer = Callable[[Prior, int, np.random.Generator], np.ndarray]

_EASING = 0.25  # The share of a replanning interval over which a wider chunk parts from its centre.


@dataclass(frozen=True)
class Sampler:
    name: str
    noise_level: float
    with_base: bool = False

    def __call__(self, prior: Prior, count: int, rng: np.random.Generator) -> np.ndarray:
        noise = NoiseStream(int(rng.integers(2**63)))
        return prior.draw(count, noise, self.name, self.noise_level, self.with_base)


def widen(
    samples: np.ndarray,
    centre: np.ndarray,
    count: int,
    spread: float,
    limits: Interface | None,
    rng: np.random.Generator,
) -> np.ndarray:
    """Draw `count` chunks around `centre` with the covariance of `samples`, each scaled by up to `spread`.

    They vary only in the ways the policy's own samples do, so they stay smooth, and they cost no policy call.
    """
    deviations = (samples - samples.mean(axis=0)) / np.sqrt(max(len(samples) - 1, 1))
    if limits and limits.absolute_actions:  # A target that jumped at the chunk's start would jerk the arm.
        deviations *= np.minimum(np.arange(1, len(centre) + 1) / (_EASING * limits.replan), 1)[:, None]
    weights = rng.normal(size=(count, len(samples))) * rng.uniform(0, spread, size=(count, 1))
    wider = centre + np.tensordot(weights, deviations, axes=1)
    if limits and limits.horizon == ANY_HORIZON:
        # These are only the recorded range. Where the policy has left it, pulling back would jerk the arm.
        wider = np.clip(wider, np.minimum(limits.action_low, centre), np.maximum(limits.action_high, centre))
    elif limits:
        wider = np.clip(wider, limits.action_low, limits.action_high)
    return wider.astype(centre.dtype)
