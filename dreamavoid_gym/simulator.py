"""What an environment may offer beyond Gymnasium. Each part is optional and looked for on `env.unwrapped`.

`reset` and `step` may also put these in `info`. Only training and the runner read them, never a policy:

- `is_success` (bool; `success` is accepted too): the one key that is required.
- `failed` (bool): an irreversible failure has happened.
- `progress` (float): from 0 at the start to 1 at success.
- `contacts` (bool array, one per stage): that stage's decisive contact has been made. Stays true.
- `geometry` (float array): the few numbers that decide the outcome, such as a plug's offset from its socket.
"""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any, Protocol, runtime_checkable

import gymnasium as gym
import numpy as np
from gymnasium.wrappers import OrderEnforcing, PassiveEnvChecker, TimeLimit

SUCCESS_KEYS = ("is_success", "success")


@runtime_checkable
class LazyCameras(Protocol):
    """While `cameras_on` is false, `step` draws nothing and leaves the images out. `reset` always draws."""

    cameras_on: bool

    def observe(self) -> Any:
        """Return the current observation with its images, without changing what happens next."""


@runtime_checkable
class Branchable(Protocol):
    """After `restore_state(saved)`, the same actions give the same steps, bit for bit, as after `save_state`."""

    def save_state(self) -> Any: ...

    def restore_state(self, saved: Any) -> None: ...


@runtime_checkable
class Demonstrated(Protocol):
    def demonstrator(self, seed: int) -> Callable[[], np.ndarray]:
        """Return a script for the episode just reset; each call reads the simulator and gives the next action."""


@runtime_checkable
class Described(Protocol):
    def describe(self) -> dict[str, str]:
        """Name the "renderer", the "success" rule, and whatever else decides scores, such as the simulator's version.

        Runs record this, and refuse to resume if it has changed.
        """


def succeeded(info: Mapping[str, Any]) -> bool:
    return any(info.get(key, False) for key in SUCCESS_KEYS)


def bare_simulator(env: gym.Env) -> gym.Env | None:
    """Return `env.unwrapped`, or None if a wrapper might read or change the observations and actions."""
    while isinstance(env, gym.Wrapper):
        if not (
            isinstance(env, OrderEnforcing | PassiveEnvChecker | TimeLimit) or getattr(type(env), "transparent", False)
        ):
            return None
        env = env.env
    return env


@contextmanager
def cameras_switched(simulator: Any, on: bool) -> Iterator[None]:
    """Set `cameras_on` for a while, if the simulator has it."""
    before = getattr(simulator, "cameras_on", None)
    if before is None:
        yield
        return
    simulator.cameras_on = on
    try:
        yield
    finally:
        simulator.cameras_on = before
