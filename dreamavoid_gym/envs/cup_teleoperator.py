"""The demonstrator of `CupSleeving`."""

import math
from collections.abc import Callable

import numpy as np

from dreamavoid_gym.envs import piperx, rig
from dreamavoid_gym.envs.teleoperator import Hand, action_of

_GRASP_DEPTH = 0.022  # Of the fingertips, below the cup's rim.
_SQUEEZE = 0.005  # Closing past the cup's width is what holds it.
_CLOSING_SPEED = 0.035
_CARRYING_HEIGHT = 0.035  # Of the cup's base, above the sleeve's mouth.


class CupTeleoperator:
    """Comes down around the cup, closes on it, and carries it in one arc into the sleeve.

    `offsets` returns two rows: from the cup's mouth to the fingertips, and from the sleeve's mouth to the cup's base.
    """

    def __init__(
        self, command: np.ndarray, offsets: Callable[[], np.ndarray], cup_width: float, rng: np.random.Generator
    ) -> None:
        self._left, right = piperx.to_tool_space(command).reshape(2, 7)
        self._hand, self._offsets, self._closed = Hand(right, rng), offsets, cup_width - _SQUEEZE

    def __call__(self) -> np.ndarray:
        pose = self._hand.pose
        to_cup, to_sleeve = (np.append(-offset, -pose[5]) for offset in self._offsets())
        wanted = self._grasp(to_cup) if pose[6] > self._closed else self._carry(to_sleeve)
        return action_of(self._left, self._hand.move(wanted))

    def _grasp(self, remaining: np.ndarray) -> np.ndarray:
        wanted, depth = self._hand.lowering(remaining, final_speed=0.035), remaining[2]
        wanted[2] = max(wanted[2], 5 * (depth - _GRASP_DEPTH))
        if depth > 0.6 * _GRASP_DEPTH:
            self._hand.pose[6] = max(self._hand.pose[6] - _CLOSING_SPEED / rig.FPS, self._closed)
        return wanted

    def _carry(self, remaining: np.ndarray) -> np.ndarray:
        wanted, height = self._hand.lowering(remaining, final_speed=0.028), -remaining[2]
        away = 1 - math.exp(-((math.hypot(*remaining[:2]) / 0.018) ** 2))
        wanted[2] += away * (min(4 * (_CARRYING_HEIGHT - height), 0.14) - wanted[2])
        # Going sideways waits until the cup has nearly risen past the sleeve.
        wanted[:2] *= 1 - away * min(max(-height / 0.025, 0.0), 1.0)
        return wanted
