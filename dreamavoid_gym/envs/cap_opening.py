"""Pull the domed snap-on cap off a spray bottle that the left gripper holds by friction."""

import math
from collections.abc import Callable
from typing import Any

import mujoco
import numpy as np
from scipy.spatial.transform import Rotation

from dreamavoid_gym.envs import piperx, rig
from dreamavoid_gym.envs.cap_teleoperator import GRASP_TURN, HOLDING_TURN, OPENING, CapTeleoperator
from dreamavoid_gym.envs.task import PiperXTask

CAP_RADIUS = 0.009
WALL_HEIGHT = 0.001  # The cap's straight side, between the shoulder and the dome. Fingers slide off the dome.
SNAP_FORCE = 13.0  # Newtons that hold the cap on.
OPEN_LIFT = 0.009  # The cap has then cleared the nozzle.
CRUSHING_FORCE = 4.0  # Newtons on the shoulder or the cap's top that ruin the pump.
LOST_GRIP = 0.012  # How far the bottle may be from its place in the left fingers before it counts as dropped.

_BOTTLE = np.array([0.015, 0.015, 0.035])  # Half sizes; the left fingers press along x.
_CAP_TOP = WALL_HEIGHT + CAP_RADIUS
_PINCHED = 2 * CAP_RADIUS - 0.003  # Fingers that are closer than this have no hold on the cap.
_DECISIVE_HEIGHT = WALL_HEIGHT + 0.004  # Fingertips this low are within a slip of the wall.
_AT_THE_CAP = 0.03
_FINGERTIPS = 0.008  # They reach this far beyond the tool point.
_SHOULDER = np.array([0.0, 0.042, 0.005])  # In the left tool's frame, whose y points up.
_START_DISTANCE = 0.3


def _bottle_xml() -> str:
    # The cap collides as a capsule. The rig's coarse shapes cannot draw one, so three tubes and a lid make its dome.
    dome = "".join(
        f'<geom type="cylinder" size="{CAP_RADIUS * math.sqrt(1 - (height - 1 / 6) ** 2)}" '
        f'fromto="0 0 0 0 0 {WALL_HEIGHT + CAP_RADIUS * height}" mass="0" rgba=".85 .15 .15 1"/>'
        for height in (1 / 3, 2 / 3, 1)
    )
    return f"""<body name="bottle"><freejoint/>
      <geom class="solid" size="{rig.numbers(_BOTTLE)}" pos="0 0 {-_BOTTLE[2]}" mass=".06" rgba=".2 .6 .75 1"/>
      <geom type="cylinder" size=".004 {OPEN_LIFT / 2}" pos="0 0 {OPEN_LIFT / 2}" mass="0" rgba=".95 .95 .95 1"/>
      <site name="shoulder" type="box" size=".017 .017 .002"/>
      {rig.camera("close_up", (0.075, 0.06, 0.015), (0, 0, 0), (0, 0, 1), fov=42)}
      <body name="cap">
        <joint name="cap" type="slide" axis="0 0 1" range="0 .05" armature=".3" frictionloss="{SNAP_FORCE}"
               solreffriction=".009 1" solimpfriction=".99 .999 .001"/>
        <geom class="solid" type="capsule" size="{CAP_RADIUS}" fromto="0 0 0 0 0 {WALL_HEIGHT}" mass=".003"
              friction=".4" priority="1" group="5"/>
        <geom type="cylinder" size="{CAP_RADIUS}" fromto="0 0 0 0 0 {WALL_HEIGHT}" mass="0" rgba=".95 .8 .2 1"/>
        <site name="cap_top" type="box" size="{CAP_RADIUS} {CAP_RADIUS} .003" pos="0 0 {_CAP_TOP}"/>
        <geom type="box" size=".0037 .0037 .0005" pos="0 0 {_CAP_TOP - 0.0005}" mass="0" rgba=".85 .15 .15 1"/>
        {dome}</body></body>"""


class CapOpening(PiperXTask):
    """The bottle's origin is the middle of its shoulder, where the cap sits."""

    instruction = "Open the cap of the spray."
    success_rule = f"the cap is pulled {OPEN_LIFT * 1000:g} mm off, the pump is whole, and the bottle is still held"

    def __init__(self, image_size: int = 64, render_mode: str | None = None) -> None:
        super().__init__(_bottle_xml(), '<touch site="shoulder"/><touch site="cap_top"/>', image_size, render_mode)
        self._bottle, self._lift = self.data.body("bottle"), self.data.joint("cap").qpos
        self._holder, self._puller = self.data.site("left_tool"), self.data.site("right_tool")

    def demonstrator(self, seed: int) -> Callable[[], np.ndarray]:
        rng = np.random.default_rng([seed, 1])
        return CapTeleoperator(self.data.ctrl.copy(), self._remaining_motion, 2 * CAP_RADIUS, rng)

    def _arrange(self) -> None:
        uniform = self.np_random.uniform
        left = np.array([0.33, -0.13, 0.06, *HOLDING_TURN]) + uniform(-1, 1, 6) * (0.035, 0.025, 0.012, 0, 0, 0)
        right = np.array([0.33, 0.07, 0.16, *GRASP_TURN]) + uniform(-1, 1, 6) * (0.035, 0.025, 0.015, 0, 0, 0.15)
        self._place_arms(piperx.to_joint_space(np.array([*left, 2 * _BOTTLE[0], *right, OPENING])))
        self.data.ctrl[6] = 2 * _BOTTLE[0] - 0.012  # Closing past the bottle's width is what squeezes it.

        # The fingers leave three things free: two shifts across the pads and a tilt about their normal.
        holder = Rotation.from_matrix(self._holder.xmat.reshape(3, 3))
        held = holder * Rotation.from_euler("x", uniform(-0.03, 0.03) - np.pi / 2)
        grasp = holder.apply(_SHOULDER + uniform(-1, 1, 3) * (0, 0.005, 0.003))
        self.data.qpos[16:23] = [*(self._holder.xpos + grasp), *np.roll(held.as_quat(), 1)]
        mujoco.mj_step(self.model, self.data, 2 * rig.SUBSTEPS)

    def _fingertips(self) -> np.ndarray:
        return self._puller.xpos + _FINGERTIPS * self._puller.xmat[2::3]

    def _remaining_motion(self) -> np.ndarray:
        """Return the world translation that would bring the right fingertips to the middle of the cap's wall."""
        return self._bottle.xpos + WALL_HEIGHT / 2 * self._bottle.xmat[2::3] - self._fingertips()

    def _geometry(self) -> np.ndarray:
        """Return the right fingertips' position and lean in the bottle's frame, their gap, the lift and the slip."""
        bottle, geometry = self._bottle.xmat.reshape(3, 3), np.empty(8)
        geometry[:3] = (self._fingertips() - self._bottle.xpos) @ bottle
        geometry[3:5] = self._puller.xmat[2::3] @ bottle[:, :2]
        slip = math.dist((self._bottle.xpos - self._holder.xpos) @ self._holder.xmat.reshape(3, 3), _SHOULDER)
        geometry[5:] = self.data.qpos[14] + self.data.qpos[15], self._lift[0], slip
        return geometry

    def _assess(self) -> dict[str, Any]:
        geometry = self._geometry()
        x, y, height, _, _, gap, lift, slip = geometry.tolist()
        at_the_cap = math.hypot(x, y, height - lift) < _AT_THE_CAP
        slipped_off = at_the_cap and gap < _PINCHED
        force = max(self.data.sensordata.tolist())
        self._touched |= at_the_cap and (height < _DECISIVE_HEIGHT or gap < 2 * CAP_RADIUS or force > 0)
        self._failed |= slipped_off or slip > LOST_GRIP or force > CRUSHING_FORCE
        opened = not self._failed and lift > OPEN_LIFT
        reach = math.hypot(x, y) + max(height - lift - WALL_HEIGHT, 0)
        remaining = reach + max(gap - 2 * CAP_RADIUS, 0) / 2 + max(OPEN_LIFT - lift, 0)
        return {
            "is_success": opened,
            "failed": self._failed,
            # The root makes the last millimetres count for more than the first.
            "progress": 1.0 if opened else max(1 - math.sqrt(remaining / _START_DISTANCE), 0.0),
            "contacts": self._touched.copy(),
            "geometry": geometry,
        }
