"""Actions are N(MEAN, SPREAD²), so x_t is N((1 − t)·MEAN, t² + (1 − t)²·SPREAD²) and the velocity is known."""

import numpy as np
import pytest
import torch

from dreamavoid_gym.proposer.dynamics import SAMPLERS
from dreamavoid_gym.proposer.prior import FlowPrior
from dreamavoid_gym.proposer.samplers import Sampler
from dreamavoid_gym.randomness import NoiseStream

MEAN, SPREAD = 0.7, 0.05


class GaussianFlow:
    noise_shape, replan = (1, 1), None

    def __init__(self, steps):
        self.steps = steps

    def encode(self, observation):
        return None

    def velocity(self, context, x, t):
        return (t - (1 - t) * SPREAD**2) / (t**2 + (1 - t) ** 2 * SPREAD**2) * (x - (1 - t) * MEAN) - MEAN

    def decode(self, context, x):
        return x.numpy()


def sample(name, steps, level=0.3, seed=0, count=20_000):
    return Sampler(name, level)(
        FlowPrior(GaussianFlow(steps), None, NoiseStream(0)), count, np.random.default_rng(seed)
    )


@pytest.mark.parametrize(
    ("steps", "spreads"),
    [
        (3, {"ode": 0.005, "constant-sde": 0.173, "sde": 0.124}),
        (10, {"ode": 0.020, "constant-sde": 0.100, "sde": 0.036}),
        (200, {"ode": 0.048, "constant-sde": 0.096, "sde": 0.048}),
    ],
)
def test_each_sampler_has_its_known_spread(steps, spreads):
    for name, spread in spreads.items():
        samples = sample(name, steps)
        assert samples.std() == pytest.approx(spread, abs=0.0025)
        assert samples.mean() == pytest.approx(MEAN, abs=0.004)


def test_with_fine_steps_only_the_default_sde_keeps_the_marginal():
    times = np.linspace(0, 1, 200_001)
    # Noise added at time t reaches the end scaled by SPREAD / std(x_t).
    added = 0.7**2 * np.mean(SPREAD**2 / (times**2 + (1 - times) ** 2 * SPREAD**2))
    assert sample("sde", 1000, 0.7, count=5000).std() == pytest.approx(SPREAD, rel=0.04)
    assert sample("constant-sde", 1000, 0.7, count=5000).std() == pytest.approx(np.sqrt(SPREAD**2 + added), rel=0.04)


@pytest.mark.parametrize("name", SAMPLERS)
def test_samplers_follow_their_seed_and_become_the_ode_without_noise(name):
    torch.manual_seed(1)
    first = sample(name, 10, count=8)
    np.testing.assert_array_equal(sample(name, 10, count=8), first)
    assert not np.array_equal(sample(name, 10, count=8, seed=1), first)
    np.testing.assert_array_equal(sample(name, 10, level=0, count=8), sample("ode", 10, count=8))
