"""The 30 Hz clock, and the blend into a chunk after a pause (paper, appendix D.3)."""

import math
import time
from collections.abc import Callable

import numpy as np

from dreamavoid_gym.envs.rig import FPS
from real.units import JOINTS

PERIOD = 1 / FPS
_THINKING = PERIOD / 4  # Sensors are read this long before the next tick, so that a quick policy does not delay it.
_SLIP = PERIOD / 20  # The most that one tick makes up for the lateness of the one before.


class Clock:
    """Time that is lost stays lost: catching up would be a burst of commands."""

    def __init__(self, now: Callable[[], float] = time.monotonic, sleep: Callable[[float], None] = time.sleep) -> None:
        self._now, self._sleep = now, sleep
        self._due = -math.inf

    def await_tick(self) -> bool:
        """Wait until a command is due. Return whether a whole tick was missed, so that the arms have been holding."""
        paused = self._now() > self._due + PERIOD
        self._sleep(PERIOD if paused else max(self._due - self._now(), 0))  # The paper's stabilisation buffer.
        return paused

    def sent(self) -> None:
        self._due = max(self._due, self._now() - _SLIP) + PERIOD

    def await_reading(self) -> None:
        self._sleep(max(self._due - _THINKING - self._now(), 0))


class Blend:
    """Starts a chunk from where the joints are, and fades that offset out linearly, which keeps the chunk's pace."""

    def __init__(self, steps: int) -> None:
        self._steps, self._left = steps, 0
        self._offset: np.ndarray = np.zeros(7)

    def start(self, measured: np.ndarray, target: np.ndarray) -> None:
        # Not the grippers: one that squeezes is always wider than its command.
        self._offset, self._left = np.zeros(target.shape), self._steps
        self._offset[JOINTS] = (measured - target)[JOINTS]

    def __call__(self, target: np.ndarray) -> np.ndarray:
        self._left = max(self._left - 1, 0)
        return target + self._offset * self._left / self._steps
