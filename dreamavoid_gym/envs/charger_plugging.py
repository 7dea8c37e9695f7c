"""Plug a two-pin charger, held by friction in the right gripper, into a socket on the table."""

import math
from typing import Any

import mujoco
import numpy as np
from scipy.spatial.transform import Rotation

from dreamavoid_gym.envs import rig
from dreamavoid_gym.envs.insertion import FIXTURE_HEIGHT, InsertionTask

CLEARANCE = 0.001  # Between a centred pin and each wall of its slot.
SEATED_DEPTH = 0.011
BENDING_FORCE = 15.0  # Newtons on the pins that ruin the charger.
LOST_GRIP = 0.008  # How far the charger may move in the fingers before it counts as dropped.

_BODY = np.array([0.016, 0.010, 0.016])  # Half sizes; the fingers press along x.
_PIN = np.array([0.0012, 0.003, 0.008])
_PIN_OFFSET = 0.00635
_TIP = _BODY[2] + 2 * _PIN[2]
_SOCKET = np.array([0.02, 0.02, FIXTURE_HEIGHT / 2])
_GRASP_DEPTH = 0.006  # The charger's centre lies this far beyond the tool point.


def _socket_xml() -> str:
    """Return five blocks that leave two slots, in a body whose origin is the middle of the socket's face."""
    slot_x, slot_y = _PIN[:2] + CLEARANCE
    width, depth, height = _SOCKET
    spans = [
        (-width, -_PIN_OFFSET - slot_x, -slot_y, slot_y),
        (slot_x - _PIN_OFFSET, _PIN_OFFSET - slot_x, -slot_y, slot_y),
        (_PIN_OFFSET + slot_x, width, -slot_y, slot_y),
        (-width, width, slot_y, depth),
        (-width, width, -depth, -slot_y),
    ]
    blocks = "".join(
        f'<geom class="solid" size="{(x1 - x0) / 2} {(y1 - y0) / 2} {height}" '
        f'pos="{(x0 + x1) / 2} {(y0 + y1) / 2} {-height}" rgba=".9 .9 .88 1"/>'
        for x0, x1, y0, y1 in spans
    )
    return f"""<body name="socket" mocap="true">{blocks}
      <geom type="box" size="{_PIN_OFFSET + slot_x} {slot_y} .01" pos="0 0 -.0103" rgba=".03 .03 .03 1"/>
      {rig.camera("close_up", (0.03, 0.085, 0.03), (0, 0, 0.012), (0, 0, 1), fov=42)}</body>"""


def _charger_xml() -> str:
    pins = "".join(
        f'<geom class="solid" size="{rig.numbers(_PIN)}" pos="{side * _PIN_OFFSET} 0 {_PIN[2]}" mass=".002" '
        'rgba=".9 .6 .1 1"/>'
        for side in (-1, 1)
    )
    return f"""<body name="charger"><freejoint/>{pins}
      <geom class="solid" size="{rig.numbers(_BODY)}" pos="0 0 {_TIP}" mass=".04" rgba=".15 .35 .8 1"/>
      <site name="pins" type="box" size=".012 .006 .009" pos="0 0 .006"/></body>"""


class ChargerPlugging(InsertionTask):
    """The charger's origin is the point between its pin tips, and the socket's is the middle of its face."""

    instruction = "Plug the charger into the socket."
    success_rule = f"the pins are {SEATED_DEPTH * 1000:g} mm into their slots, unbent, and the charger is still held"
    seated_depth, seated_radius = SEATED_DEPTH, _PIN_OFFSET / 2

    def __init__(self, image_size: int = 64, render_mode: str | None = None) -> None:
        super().__init__(_socket_xml() + _charger_xml(), '<touch site="pins"/>', image_size, render_mode)
        self._charger, self._socket = self.data.body("charger"), self.data.body("socket")
        self._tool = self.data.site("right_tool")

    def _arrange(self) -> None:
        uniform = self.np_random.uniform
        heading = self._place_fixture_and_arms(2 * _BODY[0], squeeze=0.012)
        # The fingers leave three things free: two shifts across the pads and a tilt about their normal.
        held = Rotation.from_euler("ZX", [heading, uniform(-0.03, 0.03)])
        grasp = held.apply([0, uniform(-0.003, 0.003), uniform(-0.002, 0.002) - _GRASP_DEPTH - _TIP])
        self.data.qpos[16:] = [*(self._tool.xpos + grasp), *np.roll(held.as_quat(), 1)]
        mujoco.mj_step(self.model, self.data, 2 * rig.SUBSTEPS)

    def _geometry(self) -> np.ndarray:
        """Return the pin tips' position, then the charger's rotation vector, in the socket's frame."""
        geometry = np.empty(6)
        geometry[:3] = (self._charger.xpos - self._socket.xpos) @ self._socket.xmat.reshape(3, 3)
        mujoco.mju_subQuat(geometry[3:], self._charger.xquat, self._socket.xquat)
        return geometry

    def _remaining_motion(self) -> np.ndarray:
        return np.append(self._socket.xpos - self._charger.xpos, -self._geometry()[5])

    def _assess(self) -> dict[str, Any]:
        slip = abs(math.dist(self._charger.xpos, self._tool.xpos) - _GRASP_DEPTH - _TIP)
        return self._info(self._geometry(), ruined=bool(self.data.sensordata[0] > BENDING_FORCE or slip > LOST_GRIP))
