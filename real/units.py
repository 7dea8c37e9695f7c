"""Commands are checked in the wire's own integers, 0.001° and 0.001 mm, so that no rounding follows the check."""

import numpy as np

from dreamavoid_gym.envs import piperx

JOINTS, GRIPPER = np.s_[..., :6], np.s_[..., 6]  # Of an arm's seven values.
MILLI = 1000

_UNIT = np.array([*[np.radians(1 / MILLI)] * 6, 1e-6])
JOINT_LOW, JOINT_HIGH = np.rint(piperx.JOINT_LIMITS.T / _UNIT[JOINTS]).astype(int)


def to_wire(values: np.ndarray) -> np.ndarray:
    """Turn radians and metres into (arms, 7) whole numbers. They stay floats, which cannot overflow into range."""
    return np.rint(np.reshape(values, (-1, 7)) / _UNIT)


def from_wire(values: np.ndarray) -> np.ndarray:
    return (values * _UNIT).reshape(-1)


def describe_value(index: int, value: float) -> str:
    return f"gripper at {value / MILLI:.4g} mm" if index == 6 else f"J{index + 1} at {value / MILLI:.4g}°"
