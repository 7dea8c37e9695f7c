"""Pick up a free-standing paper cup with the right gripper, and lower it into a free-standing sleeve."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from dreamavoid_gym.envs import piperx, rig, shapes
from dreamavoid_gym.envs.cup_teleoperator import CupTeleoperator
from dreamavoid_gym.envs.task import PiperXTask

CUP_RADIUS = 0.03375  # The open gripper clears a centred cup by 1.25 mm on each side.
CLEARANCE = 0.001  # Between a centred cup and each wall of the sleeve.
SEATED_DEPTH = 0.025
CRUSHING_FORCE = 5.0  # Newtons down on the rim of the cup or of the sleeve.
TIPPED = 0.35  # Radians from upright.
SHOVED = 0.01  # How far the sleeve may slide.
FALLING_SPEED = 0.4  # Metres a second, which a dropped cup reaches in 8 mm.

_CUP_HEIGHT, _SLEEVE_HEIGHT, _SLEEVE_WALL = 0.07, 0.04, 0.002
_SLEEVE_RADIUS = CUP_RADIUS + CLEARANCE + _SLEEVE_WALL
_FINGERTIP = 0.008  # Beyond the tool point.
_CUP_CENTRE, _SLEEVE_CENTRE = np.array([0.32, -0.08, 0.0]), np.array([0.32, 0.04, 0.0])
_SCATTER = np.array([0.035, 0.018, 0.0])
_START_DISTANCE = 0.2  # The most that either stage has to go.
# The left arm only watches: from here its wrist camera sees the sleeve, and the cup behind it.
_WATCHING_POSE = np.array([0.32, -0.05, 0.085, -0.6, -0.6, -1.48])


def _rim_xml(name: str, radius: float, height: float) -> str:
    """Return a touch zone just above a rim. Only the contacts that press down on the rim point into it."""
    return f'<site name="{name}" type="cylinder" size="{radius + 0.003} .0005" pos="0 0 {height + 0.002}"/>'


def _cup_xml() -> str:
    """The cup collides as one unseen cylinder, and is drawn hollow."""
    half, paper = _CUP_HEIGHT / 2, 'mass="0" rgba=".95 .95 .92 1"'
    return f"""<body name="cup"><freejoint/>{_rim_xml("cup_rim", CUP_RADIUS, _CUP_HEIGHT)}
      <geom class="solid" type="cylinder" size="{CUP_RADIUS} {half}" pos="0 0 {half}" contype="4" mass=".008"
            friction=".5" group="5"/>
      {shapes.ring(CUP_RADIUS - 0.002, 0.0015, _CUP_HEIGHT, 12, paper)}
      {shapes.ring(0, 0.85 * CUP_RADIUS, 0.002, 6, paper)}</body>"""


def _sleeve_xml() -> str:
    """The walls meet the cup and the fingers. One unseen disc meets the table for them, with far fewer contacts."""
    wall = 'class="solid" contype="0" conaffinity="6" mass=".0004" rgba=".1 .45 .25 1"'
    return f"""<body name="sleeve"><freejoint/>{_rim_xml("sleeve_rim", _SLEEVE_RADIUS, _SLEEVE_HEIGHT)}
      {shapes.ring(CUP_RADIUS + CLEARANCE, _SLEEVE_WALL, _SLEEVE_HEIGHT, 12, wall)}
      <geom class="solid" type="cylinder" size="{_SLEEVE_RADIUS} .002" pos="0 0 .002" contype="0" conaffinity="1"
            mass="0" group="5"/></body>
    <body name="sleeve_start" mocap="true">
      {rig.camera("close_up", (0.24, 0.0, 0.16), (0, -0.055, 0.06), (0, 0, 1), fov=50)}</body>"""


class CupSleeving(PiperXTask):
    """The origins of the cup and the sleeve are the middles of their bases."""

    instruction = "Pick up the paper cup and put it into the cup sleeve."
    success_rule = f"the cup is {SEATED_DEPTH * 1000:g} mm into the sleeve, neither is crushed, and the cup never fell"
    stages = 2

    def __init__(self, image_size: int = 64, render_mode: str | None = None) -> None:
        sensors = '<touch site="cup_rim"/><touch site="sleeve_rim"/>'
        super().__init__(_cup_xml() + _sleeve_xml(), sensors, image_size, render_mode)
        self._cup, self._sleeve = self.data.body("cup"), self.data.body("sleeve")
        self._tool = self.data.site("right_tool")

    def demonstrator(self, seed: int) -> Callable[[], np.ndarray]:
        return CupTeleoperator(self.data.ctrl.copy(), self._offsets, 2 * CUP_RADIUS, np.random.default_rng([seed, 1]))

    def _arrange(self) -> None:
        uniform = self.np_random.uniform
        self.data.qpos[16:19] = _CUP_CENTRE + uniform(-1, 1, 3) * _SCATTER
        self.data.qpos[23:26] = self.data.mocap_pos[0] = _SLEEVE_CENTRE + uniform(-1, 1, 3) * _SCATTER
        start = np.array([0.32, 0.06, 0.15, 0, 0, 0]) + uniform(-1, 1, 6) * (0.035, 0.03, 0.01, 0, 0, 0.15)
        self._place_arms(piperx.to_joint_space(np.array([*_WATCHING_POSE, 0.06, *start, piperx.GRIPPER_STROKE])))

    def _offsets(self) -> np.ndarray:
        """Return two rows: from the cup's mouth to the fingertips, and from the sleeve's mouth to the cup's base."""
        offsets = np.array([self._tool.xpos - self._cup.xpos, self._cup.xpos - self._sleeve.xpos])
        offsets[:, 2] -= (_CUP_HEIGHT + _FINGERTIP, _SLEEVE_HEIGHT)
        return offsets

    def _ruined(self) -> bool:
        return bool(
            max(self.data.sensordata) > CRUSHING_FORCE
            or min(self._cup.xmat[8], self._sleeve.xmat[8]) < math.cos(TIPPED)
            or math.dist(self._sleeve.xpos, self.data.mocap_pos[0]) > SHOVED
            or self.data.qvel[18] < -FALLING_SPEED
        )

    def _assess(self) -> dict[str, Any]:
        offsets = self._offsets()
        (*to_cup, above_cup), (*to_sleeve, above_sleeve) = offsets.tolist()
        off_cup, off_sleeve = math.hypot(*to_cup), math.hypot(*to_sleeve)
        # The cup starts below the sleeve's mouth, so that plane counts only where the two can meet.
        at_sleeve = above_sleeve < 0.0005 and off_sleeve < CUP_RADIUS + _SLEEVE_RADIUS + 0.002
        self._touched |= (above_cup < 0.0005, at_sleeve)
        self._failed |= self._ruined()
        seated = not self._failed and above_sleeve < -SEATED_DEPTH and off_sleeve < CUP_RADIUS / 2
        remaining = (off_cup + max(above_cup, 0), off_sleeve + abs(above_sleeve + SEATED_DEPTH))
        # The root makes the last millimetres count for more than the first.
        grasping, sleeving = (max(1 - math.sqrt(distance / _START_DISTANCE), 0.0) for distance in remaining)
        return {
            "is_success": seated,
            "failed": self._failed,
            "progress": 1.0 if seated else (1 + sleeving) / 2 if above_cup < 0 and off_cup < 0.01 else grasping / 2,
            "contacts": self._touched.copy(),
            "geometry": np.concatenate([offsets.ravel(), self._cup.xmat[2:6:3]]),
        }
