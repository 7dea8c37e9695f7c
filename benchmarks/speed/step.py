"""What the wrapper and its attached environment add to a step between decisions."""

import time
from contextlib import closing
from typing import Any

import gymnasium as gym
import numpy as np

from dreamavoid_gym import BUILTIN_TASKS, DreamAvoidWrapper, shipped_checkpoint

STEPS, MANY = 96, 10


def measure() -> dict[str, float]:
    """The ratio is a step of the plug task with the wrapper, over one without. `vector_` is for each of ten."""
    task = BUILTIN_TASKS["charger"]
    policy = DreamAvoidWrapper("small", shipped_checkpoint(task))
    added, own = _microseconds(policy, gym.make(task), range(MANY))
    vector_added, _ = _microseconds(policy, gym.vector.SyncVectorEnv([lambda: gym.make(task)] * MANY), range(1))
    return {"ratio": (added + own) / own, "added_us": added, "env_step_us": own, "vector_added_us": vector_added / MANY}


def _microseconds(policy: DreamAvoidWrapper, env: Any, seeds: range) -> list[float]:
    """Return the medians of the wrapper's time and the environment's. The simulator runs between, as it would."""
    own_step, inner, rows = env.step, [], []

    def timed_step(action: np.ndarray) -> Any:
        started = time.perf_counter()
        result = own_step(action)
        inner.append(time.perf_counter() - started)
        return result

    env.step = timed_step
    with closing(policy.attach(env)) as attached:
        for seed in seeds:
            seen, _ = attached.reset(seed=seed)
            for step in range(STEPS):
                started = time.perf_counter()
                seen, _, terminated, *_ = attached.step(policy(seen))
                whole = time.perf_counter() - started
                if np.any(terminated):
                    break
                if step % (policy.replan or 1):
                    rows.append((whole - inner[-1], inner[-1]))
    return (1e6 * np.median(rows, axis=0)).tolist()
