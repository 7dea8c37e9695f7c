"""Each sampler over the network passes that it must make, with the plug task's policy, the cheapest there is."""

from functools import partial
from typing import Any

import gymnasium as gym
import numpy as np
import torch

from benchmarks.stopwatch import median_ms
from dreamavoid_gym import BUILTIN_TASKS, load_policy, shipped_checkpoint
from dreamavoid_gym.proposer.dynamics import SAMPLERS
from dreamavoid_gym.proposer.prior import FlowPrior
from dreamavoid_gym.proposer.samplers import Sampler
from dreamavoid_gym.randomness import NoiseStream

COUNTS, SCENES = (8, 80), 100


@torch.no_grad()
def measure() -> dict[str, float]:
    """The ratio is the default sampler's, for eight candidates."""
    torch.set_num_threads(1)
    task = BUILTIN_TASKS["charger"]
    policy: Any = load_policy("small", shipped_checkpoint(task))
    with gym.make(task) as env:
        scenes = [env.reset(seed=seed)[0] for seed in range(SCENES)]
    rng, figures = np.random.default_rng(0), dict[str, float]()

    def passes(x: torch.Tensor, seen: Any) -> None:
        context = policy.encode(seen)
        for _ in range(policy.steps):
            policy.velocity(context, x, 0.5)

    def draw(name: str, count: int, seen: Any) -> None:
        Sampler(name, 0.3)(FlowPrior(policy, seen, NoiseStream(0)), count, rng)

    for count in COUNTS:
        floor = partial(passes, torch.randn(count, *policy.noise_shape))
        least, *taken = median_ms(scenes, floor, *(partial(draw, name, count) for name in SAMPLERS))
        figures |= {f"{name}_{count}": ms / least for name, ms in zip(SAMPLERS, taken, strict=True)}
        figures[f"passes_{count}_ms"] = least
    return {"ratio": figures[f"sde_{COUNTS[0]}"], **figures}
