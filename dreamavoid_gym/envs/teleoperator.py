"""Scripts that move the arms as a person at a leader arm would."""

from collections.abc import Callable

import numpy as np

from dreamavoid_gym.envs import piperx, rig

_AIM_ERROR = np.array([0.00045, 0.00045, 0.0, 0.01])  # Metres in x, y and z, radians in yaw.
_AIM_MEMORY = 0.97  # Per step, so a misjudgement lasts about a second.
_TREMOR = np.array([1e-4, 1e-4, 1e-4, 1e-3])
_TOP_SPEED = 0.12
_INSERTION_SPEED = 0.02
_STEERED = [0, 1, 2, 5]  # Of an arm's seven values in tool space: x, y, z and yaw.


class Hand:
    """Steers one arm by eye: each person has their own pace, a drifting aim, sway and tremor.

    `pose` is the arm's tool pose and gripper opening. Motions are world x, y, z and yaw.
    """

    def __init__(self, pose: np.ndarray, rng: np.random.Generator, aim_error: np.ndarray = _AIM_ERROR) -> None:
        self.pose, self._rng, self._aim_error = pose.copy(), rng, aim_error
        self._pace = rng.uniform(0.85, 1.15)
        self._aim = rng.normal(size=4)
        self._velocity = np.zeros(4)

    def towards(self, remaining: np.ndarray, distance: float) -> np.ndarray:
        """Return the velocity that this person picks, `distance` from the contact. Call it once a step."""
        self._aim = _AIM_MEMORY * self._aim + np.sqrt(1 - _AIM_MEMORY**2) * self._rng.normal(size=4)
        # People aim loosely from afar and tighten up as they close in.
        wanted = 3.0 * (remaining + self._aim * self._aim_error * (1 + min(distance / 0.018, 4.0) ** 2))
        wanted[:2] /= max(np.hypot(*wanted[:2]) / _TOP_SPEED, 1.0)
        return wanted

    def lowering(self, remaining: np.ndarray, final_speed: float = _INSERTION_SPEED) -> np.ndarray:
        """`towards`, but sinking on through the goal, and slower the nearer it is."""
        height = max(-remaining[2], 0.0)
        wanted = self.towards(remaining, height)
        wanted[2] = -(final_speed + 0.3 * height)
        return wanted

    def move(self, wanted: np.ndarray) -> np.ndarray:
        """Advance one step at about the `wanted` velocity, and return the pose to command."""
        self._velocity += 0.35 * (self._pace * wanted - self._velocity)
        self.pose[_STEERED] += self._velocity / rig.FPS
        shaken = self.pose.copy()
        shaken[_STEERED] += self._rng.normal(size=4) * _TREMOR
        return shaken


def action_of(left: np.ndarray, right: np.ndarray) -> np.ndarray:
    return piperx.to_joint_space(np.concatenate([left, right])).astype(np.float32)


class InsertionTeleoperator:
    """Lowers the part in the right gripper into a hole.

    `remaining_motion` returns the world x, y, z and yaw still to go until the part is at the hole's mouth.
    """

    def __init__(
        self, command: np.ndarray, remaining_motion: Callable[[], np.ndarray], rng: np.random.Generator
    ) -> None:
        self._left, right = piperx.to_tool_space(command).reshape(2, 7)
        self._hand, self._remaining_motion = Hand(right, rng), remaining_motion

    def __call__(self) -> np.ndarray:
        return action_of(self._left, self._hand.move(self._hand.lowering(self._remaining_motion())))
