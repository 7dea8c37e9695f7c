"""A script that lowers a held part into a hole as a person at a leader arm would."""

from collections.abc import Callable

import numpy as np

from dreamavoid_gym.envs import piperx, rig

_AIM_ERROR = np.array([0.00045, 0.00045, 0.0, 0.01])  # Metres in x, y and z, radians in yaw.
_AIM_MEMORY = 0.97  # Per step, so a misjudgement lasts about a second.
_TREMOR = np.array([1e-4, 1e-4, 1e-4, 1e-3])
_TOP_SPEED = 0.12
_INSERTION_SPEED = 0.02


class InsertionTeleoperator:
    """Steers the right arm by eye: each person has their own pace, a drifting aim, sway and tremor.

    `remaining_motion` returns the world x, y, z and yaw still to go until the part is at the hole's mouth.
    """

    def __init__(
        self, command: np.ndarray, remaining_motion: Callable[[], np.ndarray], rng: np.random.Generator
    ) -> None:
        self._target = piperx.to_tool_space(command)
        self._remaining_motion, self._rng = remaining_motion, rng
        self._pace = rng.uniform(0.85, 1.15)
        self._aim = rng.normal(size=4)
        self._velocity = np.zeros(4)

    def __call__(self) -> np.ndarray:
        self._aim = _AIM_MEMORY * self._aim + np.sqrt(1 - _AIM_MEMORY**2) * self._rng.normal(size=4)
        remaining = self._remaining_motion()
        height = max(-remaining[2], 0.0)
        # People aim loosely from afar and tighten up as they close in.
        wanted = 3.0 * (remaining + self._aim * _AIM_ERROR * (1 + min(height / 0.018, 4.0) ** 2))
        wanted[:2] /= max(np.hypot(*wanted[:2]) / _TOP_SPEED, 1.0)
        wanted[2] = -(_INSERTION_SPEED + 0.3 * height)
        self._velocity += 0.35 * (self._pace * wanted - self._velocity)

        moving = [7, 8, 9, 12]
        self._target[moving] += self._velocity / rig.FPS
        shaken = self._target.copy()
        shaken[moving] += self._rng.normal(size=4) * _TREMOR
        return piperx.to_joint_space(shaken).astype(np.float32)
