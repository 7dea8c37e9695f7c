"""The two-arm workcell as MJCF. It is all primitives, since meshes are what make software rendering slow."""

import numpy as np
from scipy.spatial.transform import Rotation

from dreamavoid_gym.envs import piperx

FPS = 30
SUBSTEPS = 8
CAMERAS = ("front", "left_wrist", "right_wrist")
ARM_BASES = {"left": np.array([0.0, 0.22, 0.0]), "right": np.array([0.0, -0.14, 0.0])}
GRIP_FORCE = 20.0

_LINK_MASSES = (0.71, 1.16, 0.67, 0.39, 0.35, 0.46)
_LINK_SHAPES = (
    'type="cylinder" size=".04 .035" pos="0 0 -.01"',
    'type="box" size=".1625 .024 .03" pos=".1425 0 0"',
    'type="box" size=".15 .02 .024" pos=".137 0 0"',
    'type="box" size=".05 .025 .027" pos=".035 0 0"',
    'type="box" size=".026 .03 .026" pos="0 -.005 0"',
    'type="box" size=".05 .022 .033" pos="0 0 .033"',
)


def numbers(values: object) -> str:
    return " ".join(f"{value:.9g}" for value in np.ravel(np.asarray(values)))


def camera(name: str, position: tuple[float, ...], target: tuple[float, ...], up: tuple[float, ...], fov: float) -> str:
    back = np.subtract(position, target)
    right = np.cross(up, back)
    axes = numbers([right, np.cross(back, right)])
    return f'<camera name="{name}" pos="{numbers(position)}" xyaxes="{axes}" fovy="{fov}"/>'


def _gripper(side: str) -> str:
    fingers = "".join(
        f"""<body pos="0 0 {piperx.TOOL_LENGTH}" gravcomp="1">
          <joint name="{side}_finger{sign}" type="slide" axis="{sign} 0 0" range="0 {piperx.GRIPPER_STROKE / 2}"
                 armature=".3"/>
          <geom class="finger" size=".004 .009 .04" pos="{0.004 * sign} 0 -.032"/>
        </body>"""
        for sign in (1, -1)
    )
    aim = (0, 0, piperx.TOOL_LENGTH + 0.06)
    return (
        f'<site name="{side}_tool" pos="0 0 {piperx.TOOL_LENGTH}"/>{fingers}'
        f'<geom type="box" size=".02 .008 .008" pos="0 .082 .09" mass=".07" rgba=".6 .6 .62 1"/>'
        + camera(f"{side}_wrist", (0, 0.075, 0.11), aim, (0, 0, -1), fov=42)
    )


def _arm(side: str) -> str:
    chain = _gripper(side)
    for index in reversed(range(6)):
        d, a, alpha, offset = piperx.DH[index]
        twist = Rotation.from_euler("x", alpha)
        turn = np.roll((twist * Rotation.from_euler("z", offset)).as_quat(), 1)
        shade = ".82 .82 .85 1" if index in (1, 2) else ".2 .2 .22 1"
        chain = f"""<body pos="{numbers(twist.apply([a, 0, d]))}" quat="{numbers(turn)}" gravcomp="1">
          <joint name="{side}_joint{index}" range="{numbers(piperx.JOINT_LIMITS[index])}" armature=".05"/>
          <geom {_LINK_SHAPES[index]} mass="{_LINK_MASSES[index]}" rgba="{shade}"/>{chain}</body>"""
    base = '<geom type="box" size=".045 .045 .04" pos="0 0 .04" rgba=".2 .2 .22 1"/>'
    return f'<body pos="{numbers(ARM_BASES[side])}">{base}{chain}</body>'


def _servos(side: str) -> str:
    joints = "".join(
        f'<position joint="{side}_joint{index}" kp="{gain}" kv="{gain / 28}" forcerange="-30 30"/>'
        for index, gain in enumerate((800, 800, 800, 200, 200, 200))
    )
    return joints + f'<position tendon="{side}_opening" kp="2000" kv="60" forcerange="{-GRIP_FORCE} {GRIP_FORCE}"/>'


def scene_xml(objects: str, sensors: str) -> str:
    """Return the workcell around a task's bodies. Its geoms of class `solid` collide; others are only drawn."""
    openings = "".join(
        f'<fixed name="{side}_opening"><joint joint="{side}_finger1" coef="1"/>'
        f'<joint joint="{side}_finger-1" coef="1"/></fixed>'
        for side in ARM_BASES
    )
    gears = "".join(
        f'<joint joint1="{side}_finger1" joint2="{side}_finger-1" solref=".009 1" solimp=".99 .999 .001"/>'
        for side in ARM_BASES
    )
    return f"""<mujoco>
      <compiler angle="radian"/>
      <option timestep="{1 / FPS / SUBSTEPS!r}" integrator="implicitfast" cone="elliptic" impratio="20"/>
      <statistic extent="1"/>
      <visual>
        <quality shadowsize="0" offsamples="4" numslices="10" numstacks="1" numquads="1"/>
        <headlight ambient=".45 .45 .45" diffuse=".25 .25 .25" specular="0 0 0"/>
        <map znear=".01" zfar="4"/>
      </visual>
      <default>
        <geom contype="0" conaffinity="0" solref=".009 1" solimp=".98 .999 .0005"/>
        <site group="5"/>
        <default class="solid"><geom type="box" contype="1" conaffinity="3" friction=".3"/></default>
        <default class="finger">
          <geom type="box" contype="2" friction="1.2" mass=".025" rgba=".12 .12 .13 1"/>
        </default>
      </default>
      <worldbody>
        <light directional="true" dir="-.3 .25 -1" diffuse=".45 .45 .45" specular="0 0 0" castshadow="false"/>
        <geom class="solid" type="plane" size="2 2 5" pos=".3 0 0" rgba=".6 .47 .34 1"/>
        <geom type="plane" size="2 2 5" pos="-.4 0 0" zaxis="1 0 0" rgba=".75 .8 .85 1"/>
        {camera("front", (0.62, -0.02, 0.22), (0.32, -0.02, 0.07), (0, 0, 1), fov=42)}
        {camera("overview", (0.95, -0.2, 0.42), (0.2, 0.02, 0.17), (0, 0, 1), fov=42)}
        {_arm("left")}{_arm("right")}{objects}
      </worldbody>
      <tendon>{openings}</tendon>
      <equality>{gears}</equality>
      <actuator>{_servos("left")}{_servos("right")}</actuator>
      <sensor>{sensors}</sensor>
    </mujoco>"""
