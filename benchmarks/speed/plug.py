"""Timings on the plug task, with the shipped weights and one thread."""

from collections.abc import Callable, Iterable
from contextlib import closing
from typing import Any

import mujoco
import numpy as np
import torch

from benchmarks.stopwatch import median_ms
from dreamavoid_gym import BUILTIN_TASKS, DreamAvoidWrapper, shipped_checkpoint
from dreamavoid_gym.envs.rig import SUBSTEPS
from dreamavoid_gym.evaluation.episode import Moment, play
from dreamavoid_gym.evaluation.setup import Setup, Task
from dreamavoid_gym.proposer.prior import FlowPrior
from dreamavoid_gym.proposer.samplers import Sampler
from dreamavoid_gym.randomness import NoiseStream

SEEDS = range(60)


def _on_the_plug_task(measure: Callable[[Setup], dict[str, float]]) -> Callable[[], dict[str, float]]:
    @torch.no_grad()
    def run() -> dict[str, float]:
        torch.set_num_threads(1)
        env_id = BUILTIN_TASKS["charger"]
        with closing(Setup(Task("charger", env_id), "small", shipped_checkpoint(env_id))) as setup:
            return measure(setup)

    return run


@_on_the_plug_task
def runner(setup: Setup) -> dict[str, float]:
    """`base` episodes in a loop that draws every step, over the runner's; and the runner's over bare physics."""
    policy = DreamAvoidWrapper(setup.policy, method="base")
    env, simulator = policy.attach(setup.env), setup.env.unwrapped
    episodes = {seed: list(play(env, policy, seed)) for seed in SEEDS}

    def physics(simulator: Any, seed: int) -> None:
        simulator.reset(seed=seed)
        for moment in episodes[seed][1:]:
            simulator.data.ctrl[:] = moment.action
            mujoco.mj_step(simulator.model, simulator.data, SUBSTEPS)

    stock, ours, floor = median_ms(
        SEEDS,
        lambda seed: list(play(env, policy, seed, keeps_images=lambda step: True)),
        lambda seed: list(play(env, policy, seed)),
        lambda seed: physics(simulator, seed),
    )
    return {"ratio": stock / ours, "over_physics": ours / floor, "episode_ms": ours, "stock_episode_ms": stock}


@_on_the_plug_task
def candidates(setup: Setup) -> dict[str, float]:
    """Eight candidates from eight policy calls, over eight from one batch; and that batch over one ordinary call."""
    policy: Any = setup.policy
    sampler, rng, noise = Sampler("sde", 0.3), np.random.default_rng(0), NoiseStream(0)
    separate, batched, ordinary = median_ms(
        [setup.env.reset(seed=seed)[0] for seed in SEEDS],
        lambda seen: [sampler(FlowPrior(policy, seen, noise), 1, rng) for _ in range(8)],
        lambda seen: sampler(FlowPrior(policy, seen, noise), 8, rng),
        lambda seen: FlowPrior(policy, seen, noise).base,
    )
    return {"ratio": separate / batched, "over_one_call": batched / ordinary, "batched_ms": batched}


@_on_the_plug_task
def decision(setup: Setup) -> dict[str, float]:
    """The mean `dreamavoid` intervention, redraws included, over the mean ordinary policy call."""
    seconds: dict[str, list[float]] = {"base": [], "dreamavoid": []}
    for seed in SEEDS:
        for method, taken in seconds.items():
            policy = DreamAvoidWrapper(setup.policy, setup.checkpoint, method=method)
            counted = "replanned" if method == "base" else "intervened"
            taken += _seconds(play(policy.attach(setup.env), policy, seed), counted)
    ordinary, intervention = (1000 * float(np.mean(taken)) for taken in seconds.values())
    return {"ratio": intervention / ordinary, "intervention_ms": intervention, "policy_call_ms": ordinary}


def _seconds(moments: Iterable[Moment], counted: str) -> list[float]:
    return [moment.info["dreamavoid"]["seconds"] for moment in moments if moment.info["dreamavoid"][counted]]
