"""Lower a long screw, pinched lightly by its head, into a small hole in the lid of a box."""

import math
from typing import Any

import mujoco
import numpy as np
from scipy.spatial.transform import Rotation

from dreamavoid_gym.envs import rig
from dreamavoid_gym.envs.insertion import FIXTURE_HEIGHT, InsertionTask
from dreamavoid_gym.envs.shapes import ring

HOLE_RADIUS = 0.0017  # The usual clearance hole for M3.
SEATED_DEPTH = 0.01
LOST_SLIDE = 0.004  # How far the head may lie from its place in the pinch before the screw counts as lost.
LOST_PIVOT = 0.15  # Likewise for the angle between the screw and the fingers.

# An M3 x 40 screw with a hexagon head and a rounded tip.
_RADIUS, _LENGTH = 0.0015, 0.04
_HEAD = np.array([0.00275, 0.00275 * math.tan(math.pi / 6), 0.001])  # Half sizes between one pair of flats.
_HEAD_CENTRE = _LENGTH + _HEAD[2]
_GRASP_DEPTH = 0.003  # The head's place lies this far beyond the tool point.
_BOX_HALF_WIDTH, _LID = 0.025, 0.004
# MuJoCo's contacts are softer the lighter the body: with the rig's setting, the tip would sink 0.4 mm into the lid.
_HARD = 'class="solid" solimp=".998 .9999 .0002"'


def _box_xml() -> str:
    """Return a body whose origin is the hole's mouth. Two square frames, an eighth of a turn apart, leave the hole."""
    colour = 'rgba=".85 .88 .8 1"'
    lid = ring(HOLE_RADIUS, _BOX_HALF_WIDTH - HOLE_RADIUS, _LID, 4, f"{_HARD} {colour}")
    corners = ring(HOLE_RADIUS, HOLE_RADIUS, _LID, 4, f"{_HARD} {colour}")
    below = (FIXTURE_HEIGHT - _LID) / 2
    return f"""<body name="box" mocap="true">
      <frame pos="0 0 {-_LID}">{lid}<frame euler="0 0 {math.pi / 4}">{corners}</frame></frame>
      <geom type="box" size="{_BOX_HALF_WIDTH} {_BOX_HALF_WIDTH} {below}" pos="0 0 {-_LID - below}" {colour}/>
      <geom type="box" size="{HOLE_RADIUS} {HOLE_RADIUS} .001" pos="0 0 -.0013" rgba=".03 .03 .03 1"/>
      {rig.camera("close_up", (0.03, 0.085, 0.04), (0, 0, 0.02), (0, 0, 1), fov=42)}</body>"""


def _screw_xml() -> str:
    colour = 'rgba=".2 .35 .75 1"'
    # Three boxes make the hexagon. The fingers only ever meet the flats of the first.
    head = "".join(
        f'<geom {kind} size="{rig.numbers(_HEAD)}" pos="0 0 {_HEAD_CENTRE}" euler="0 0 {index * math.pi / 3}" '
        f'mass=".00013" {colour}/>'
        for index, kind in enumerate(('class="solid"', 'type="box"', 'type="box"'))
    )
    # The rig draws no round ends, so a stub shows where the tip is.
    tip = f'<geom type="cylinder" size="{0.7 * _RADIUS}" fromto="0 0 0 0 0 {_RADIUS}" mass="0" {colour}/>'
    return f"""<body name="screw"><freejoint/>{head}{tip}<site name="head" pos="0 0 {_HEAD_CENTRE}"/>
      <geom {_HARD} type="capsule" size="{_RADIUS}" fromto="0 0 {_RADIUS} 0 0 {_LENGTH}" mass=".002" {colour}/>
    </body>"""


class ScrewInsertion(InsertionTask):
    """The screw's origin is its tip. The hole's edge either guides that in, or stops it while the hand moves on."""

    instruction = "Insert the screw into the hole in the box."
    success_rule = f"the tip is {SEATED_DEPTH * 1000:g} mm into the hole, and the screw has stayed put in the pinch"
    seated_depth, seated_radius = SEATED_DEPTH, 2 * HOLE_RADIUS

    def __init__(self, image_size: int = 64, render_mode: str | None = None) -> None:
        super().__init__(_box_xml() + _screw_xml(), "", image_size, render_mode)
        self._screw, self._box = self.data.body("screw"), self.data.body("box")
        self._head, self._tool = self.data.site("head"), self.data.site("right_tool")

    def _arrange(self) -> None:
        uniform = self.np_random.uniform
        heading = self._place_fixture_and_arms(2 * _HEAD[0], squeeze=0.003)
        # The fingers leave three things free: two shifts across the pads and a tilt about their normal.
        held = Rotation.from_euler("ZX", [heading, uniform(-0.07, 0.07)])
        grasp = held.apply([0, uniform(-0.002, 0.002), uniform(-0.001, 0.001) - _GRASP_DEPTH - _HEAD_CENTRE])
        self.data.qpos[16:] = [*(self._tool.xpos + grasp), *np.roll(held.as_quat(), 1)]
        mujoco.mj_step(self.model, self.data, 2 * rig.SUBSTEPS)

    def _remaining_motion(self) -> np.ndarray:
        # A round hole asks for no heading, so the hand just keeps square with the box.
        turn = np.empty(3)
        mujoco.mju_subQuat(turn, self._box.xquat, self._screw.xquat)
        return np.append(self._box.xpos - self._screw.xpos, turn[2])

    def _assess(self) -> dict[str, Any]:
        box, tool = self._box.xmat.reshape(3, 3), self._tool.xmat.reshape(3, 3)
        axis = self._screw.xmat[2::3]
        _, across, along = ((self._head.xpos - self._tool.xpos) @ tool).tolist()
        _, sideways, ahead = (axis @ tool).tolist()
        slide, pivot = _GRASP_DEPTH - along, math.atan2(sideways, -ahead)
        # The tip's position and the screw's lean in the box's frame, then how the screw sits in the pinch.
        geometry = np.array([*((self._screw.xpos - self._box.xpos) @ box), *(axis @ box)[:2], slide, pivot])
        return self._info(geometry, ruined=math.hypot(across, slide) > LOST_SLIDE or abs(pivot) > LOST_PIVOT)
