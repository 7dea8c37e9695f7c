"""Hollow shapes as MJCF. MuJoCo collides only convex geoms, so they are built from boxes."""

import math

from dreamavoid_gym.envs import rig


def ring(inner_radius: float, thickness: float, height: float, sides: int, attributes: str) -> str:
    """Return a polygonal wall about z, from 0 up to `height`, whose inner faces touch a circle of `inner_radius`.

    Every box gets `attributes`, so a `mass` among them is that of one side. The first side faces x.
    """
    size = rig.numbers([thickness / 2, (inner_radius + thickness) * math.tan(math.pi / sides), height / 2])
    middle = inner_radius + thickness / 2
    return "".join(
        f'<geom type="box" size="{size}" euler="0 0 {angle!r}" '
        f'pos="{rig.numbers([middle * math.cos(angle), middle * math.sin(angle), height / 2])}" {attributes}/>'
        for angle in (math.tau * side / sides for side in range(sides))
    )
