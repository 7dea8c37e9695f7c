"""What the tasks share in which the right arm lowers a part, held by friction, into a fixture on the table."""

import math
from abc import abstractmethod
from collections.abc import Callable
from typing import Any, ClassVar

import numpy as np

from dreamavoid_gym.envs import piperx
from dreamavoid_gym.envs.task import PiperXTask
from dreamavoid_gym.envs.teleoperator import InsertionTeleoperator

FIXTURE_HEIGHT = 0.03
_HEADING = -np.pi / 2  # Of the axis along which the fingers press, while the gripper points straight down.

_FIXTURE_CENTRE = np.array([0.32, 0.0, FIXTURE_HEIGHT])
_START_DISTANCE = 0.25
# The left arm only watches: from here its wrist camera sees the fixture side on.
_WATCHING_POSE = np.array([0.32, -0.12, 0.05, -0.52, -0.52, -1.5])


class InsertionTask(PiperXTask):
    """The fixture is the scene's one mocap body. `geometry` starts with the part's tip, seen from the hole's mouth."""

    seated_depth: ClassVar[float]
    seated_radius: ClassVar[float]

    @abstractmethod
    def _remaining_motion(self) -> np.ndarray:
        """Return the world translation and the turn that would bring the part's tip to the hole's mouth."""

    def demonstrator(self, seed: int) -> Callable[[], np.ndarray]:
        return InsertionTeleoperator(self.data.ctrl.copy(), self._remaining_motion, np.random.default_rng([seed, 1]))

    def _place_fixture_and_arms(self, part_width: float, squeeze: float) -> float:
        """Draw both, with the right fingers closing on a part. Return the heading of the axis they press along."""
        uniform = self.np_random.uniform
        self.data.mocap_pos[0] = _FIXTURE_CENTRE + uniform(-1, 1, 3) * (0.03, 0.03, 0)
        yaw = _HEADING + uniform(-0.2, 0.2)
        self.data.mocap_quat[0] = math.cos(yaw / 2), 0.0, 0.0, math.sin(yaw / 2)
        start = np.array([0.34, 0.04, 0.15, 0, 0, 0]) + uniform(-1, 1, 6) * (0.025, 0.03, 0.01, 0, 0, 0.15)
        self._place_arms(piperx.to_joint_space(np.array([*_WATCHING_POSE, 0.06, *start, part_width])))
        self.data.ctrl[13] = part_width - squeeze  # Closing past the part's width is what grips it.
        return _HEADING + start[5]

    def _info(self, geometry: np.ndarray, ruined: bool) -> dict[str, Any]:
        x, y, height = geometry[:3].tolist()
        self._touched |= height < 0.0005
        self._failed |= ruined
        upright = math.hypot(geometry[3], geometry[4]) < 0.5
        seated = upright and not self._failed and height < -self.seated_depth and math.hypot(x, y) < self.seated_radius
        remaining = math.hypot(x, y) + max(height + self.seated_depth, 0)
        return {
            "is_success": seated,
            "failed": self._failed,
            # The root makes the last millimetres count for more than the first.
            "progress": 1.0 if seated else max(1 - math.sqrt(remaining / _START_DISTANCE), 0.0),
            "contacts": self._touched.copy(),
            "geometry": geometry,
        }
