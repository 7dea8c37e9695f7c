"""The one episode loop, under evaluation, collection and video alike."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any, Protocol

import gymnasium as gym
import numpy as np

from dreamavoid_gym.errors import DreamAvoidError
from dreamavoid_gym.progress import beat
from dreamavoid_gym.simulator import SUCCESS_KEYS, LazyCameras, bare_simulator, cameras_switched, succeeded

MAX_STEPS = 100_000


class Actor(Protocol):
    @property
    def reads_next_images(self) -> bool: ...

    def __call__(self, observation: Any) -> np.ndarray: ...


@dataclass(frozen=True)
class Moment:
    step: int
    action: np.ndarray | None  # The one that led here; None after the reset.
    observation: Any
    info: dict[str, Any]
    success: bool = False
    terminated: bool = False
    last: bool = False


def play(
    env: gym.Env, actor: Actor, seed: int, keeps_images: Callable[[int], bool] = lambda step: False
) -> Iterator[Moment]:
    """Yield the reset and then each step, up to the first success or the episode's end.

    Where the simulator allows it, cameras draw only for the actor and at steps that the caller `keeps_images` of.
    """
    simulator = bare_simulator(env)
    lazy = simulator if isinstance(simulator, LazyCameras) else None
    beat(long_wait=True)
    observation, info = env.reset(seed=seed)
    yield Moment(0, None, observation, info)
    reports_success = False
    for step in range(1, MAX_STEPS + 1):
        beat()
        action = actor(observation)
        with cameras_switched(lazy, on=actor.reads_next_images or keeps_images(step)):
            observation, _, terminated, truncated, info = env.step(action)
        reports_success = reports_success or any(key in info for key in SUCCESS_KEYS)
        success = succeeded(info)
        last = bool(success or terminated or truncated)
        if last and not reports_success:
            raise DreamAvoidError(f"The environment must report success as info[{SUCCESS_KEYS[0]!r}]; it never did.")
        yield Moment(step, action, observation, info, success, bool(terminated), last)
        if last:
            return
    raise DreamAvoidError(f"An episode passed {MAX_STEPS:,} steps. Register the environment with max_episode_steps.")
