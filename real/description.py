"""What a config makes of the environment: its spaces, and the settings that a resumed run must share."""

import string

import numpy as np
from gymnasium import spaces

from real.config import RigConfig
from real.limits import Limits
from real.units import MILLI, from_wire

_SCORING_CONTROLS = ("step_degrees", "step_gripper_mm", "speed_percent", "blend_steps", "trigger_hz", "episode_seconds")


def spaces_of(rig: RigConfig, instruction: str) -> tuple[spaces.Dict, spaces.Box]:
    """Return the observation and action spaces."""
    limits = Limits(rig)
    low, high = from_wire(limits.low).astype(np.float32), from_wire(limits.high).astype(np.float32)
    observations = spaces.Dict(
        images=spaces.Dict({name: spaces.Box(0, 255, camera.shape, np.uint8) for name, camera in rig.cameras.items()}),
        state=spaces.Box(low - 0.5, high + 0.5),
        prompt=spaces.Text(max(len(instruction), 200), charset=frozenset(string.printable + instruction)),
    )
    return observations, spaces.Box(low, high)


def describe_rig(rig: RigConfig) -> dict[str, str]:
    """Leave out channels, serial numbers and timeouts, so that mending the rig does not forbid a resume."""
    cameras = ", ".join(f"{name} {camera.shape[1]}×{camera.shape[0]}" for name, camera in rig.cameras.items())
    return {
        "renderer": f"cameras {cameras}",
        "success": "the operator's word",
        "control": ", ".join(f"{name} {getattr(rig.control, name):g}" for name in _SCORING_CONTROLS),
        "home": ", ".join(f"{side} {(arm.home / MILLI).tolist()}" for side, arm in rig.arms.items()),
    }
