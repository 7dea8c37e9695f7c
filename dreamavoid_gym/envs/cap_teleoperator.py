"""The two-handed script that opens the spray."""

from collections.abc import Callable

import numpy as np
from scipy.spatial.transform import Rotation

from dreamavoid_gym.envs import piperx, rig
from dreamavoid_gym.envs.teleoperator import Hand, action_of

# The bottle leans towards the right arm, which keeps both wrists off their joint limits.
_LEAN = Rotation.from_euler("x", 30, degrees=True)
HOLDING_TURN = (_LEAN * Rotation.from_euler("zx", [90, -90], degrees=True)).as_rotvec()
GRASP_TURN = (_LEAN * Rotation.from_euler("z", 50, degrees=True)).as_rotvec()
OPENING = 0.026  # Of the right gripper on its way to the cap.

_MEETING_POINT = np.array([0.33, 0.02, 0.06]) - rig.ARM_BASES["left"]
_HOLDING_ERROR = np.array([0.0003, 0.0003, 0.0001, 0.005])
_GRASPING_ERROR = np.array([0.00045, 0.00045, 0.0002, 0.01])
_CLOSING_HEIGHT = 0.003  # The fingers start to close this far above their goal, so that the motion never stops.
_CLOSING_SPEED = 0.06
_SQUEEZE = 0.012
_PULLING_SPEED = 0.05


class CapTeleoperator:
    """Brings the bottle to the middle with the left hand while the right one comes down, closes and pulls.

    `remaining_motion` returns the world x, y and z still to go until the right fingertips are around the cap.
    """

    def __init__(
        self,
        command: np.ndarray,
        remaining_motion: Callable[[], np.ndarray],
        cap_width: float,
        rng: np.random.Generator,
    ) -> None:
        left, right = piperx.to_tool_space(command).reshape(2, 7)
        self._left, self._right = Hand(left, rng, _HOLDING_ERROR), Hand(right, rng, _GRASPING_ERROR)
        self._meeting = np.append(_MEETING_POINT + rng.uniform(-1, 1, 3) * (0.02, 0.015, 0.01), left[5])
        self._remaining_motion, self._shut, self._closing = remaining_motion, cap_width - _SQUEEZE, False

    def __call__(self) -> np.ndarray:
        carry = self._meeting - self._left.pose[[0, 1, 2, 5]]
        left = self._left.move(self._left.towards(carry, float(np.linalg.norm(carry[:3]))))
        wanted = self._grasp_then_pull(carry[:3])
        return action_of(left, self._right.move(np.append(_LEAN.apply(wanted[:3]), wanted[3])))

    def _grasp_then_pull(self, carry: np.ndarray) -> np.ndarray:
        """Return the right hand's velocity, with z along the bottle, and work its gripper."""
        pose = self._right.pose
        if pose[6] <= self._shut:
            return np.array([0.0, 0.0, _PULLING_SPEED, 0.0])
        # Head for where the cap will be, once the left hand has carried it the rest of the way.
        remaining = np.append(_LEAN.apply(self._remaining_motion() + carry, inverse=True), GRASP_TURN[2] - pose[5])
        height = max(-remaining[2], 0.0)
        self._closing |= height < _CLOSING_HEIGHT
        if self._closing:
            pose[6] = max(pose[6] - _CLOSING_SPEED / rig.FPS, self._shut)
        wanted = self._right.towards(remaining, height)
        wanted[2] = max(2 * wanted[2], -(0.035 + 0.25 * height))  # Sink steadily, and brake only at the end.
        return wanted
