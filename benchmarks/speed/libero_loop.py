"""LIBERO's stock loop, which draws every step, over our runner's. Both run the same actions and see the same images."""

from contextlib import closing
from typing import Any

import gymnasium as gym
import numpy as np

from benchmarks.libero import ENV_ID
from benchmarks.libero.stock import StockLibero, images_of
from benchmarks.stopwatch import median_ms
from dreamavoid_gym import CallablePolicy, DreamAvoidError, DreamAvoidWrapper
from dreamavoid_gym.evaluation.episode import play
from dreamavoid_gym.learning.recording import Script

TASK, SEEDS, REPLAN = "object/0", range(3), 5


def measure() -> dict[str, float]:
    """The policy replays the script's actions, so it costs nothing. One side runs at a time, as robosuite needs."""
    ours: list[Any] = []
    theirs: list[Any] = []
    with gym.make(ENV_ID, task=TASK) as env:
        actions = {seed: [one.action for one in play(env, Script(env.unwrapped, seed), seed)][1:] for seed in SEEDS}
        (our_ms,) = median_ms(SEEDS, lambda seed: _run_ours(env, seed, actions[seed], ours))
    with closing(StockLibero(TASK)) as stock:
        (stock_ms,) = median_ms(SEEDS, lambda seed: _run_stock(stock, seed, actions[seed], theirs))
    if not np.array_equal(ours, theirs):
        raise DreamAvoidError("The two loops showed the policy different images, so their times do not compare.")
    return {
        "ratio": stock_ms / our_ms,
        "episodes_per_hour": 3.6e6 / our_ms,
        "stock_episodes_per_hour": 3.6e6 / stock_ms,
    }


def _run_ours(env: gym.Env, seed: int, actions: list[Any], shown: list[Any]) -> None:
    starts = iter(range(0, len(actions), REPLAN))

    def replay(observation: dict[str, Any]) -> np.ndarray:
        shown.append(list(observation["images"].values()))
        return np.array(actions[next(starts) :][:REPLAN])

    policy = DreamAvoidWrapper(CallablePolicy(replay), method="base")
    list(play(policy.attach(env), policy, seed))


def _run_stock(stock: StockLibero, seed: int, actions: list[Any], shown: list[Any]) -> None:
    raw = stock.reset(seed)
    for step, action in enumerate(actions):
        if step % REPLAN == 0:
            shown.append(list(images_of(raw).values()))
        raw = stock.step(action)[0]
