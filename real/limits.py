"""The check that all values pass, for every arm at once, before any of them is sent."""

from typing import Any

import numpy as np

from real.config import RigConfig
from real.errors import Hold
from real.units import GRIPPER, JOINT_HIGH, JOINT_LOW, JOINTS, MILLI, describe_value, to_wire

OVERSHOOT = 10 * MILLI  # Up to 10° or 10 mm past a limit is clipped. More means wrong units or a broken policy.


class Limits:
    """Arrays are (arms, 7), in wire units."""

    def __init__(self, config: RigConfig) -> None:
        self._sides, control = list(config.arms), config.control
        self.low = np.array([[*JOINT_LOW, 0]] * len(config.arms))
        self.high = np.array([[*JOINT_HIGH, round(MILLI * arm.gripper_stroke_mm)] for arm in config.arms.values()])
        self.cap = np.rint(MILLI * np.array([*[control.step_degrees] * 6, control.step_gripper_mm]))
        self._jump = MILLI * control.jump_degrees

    def target(self, action: Any, last: np.ndarray) -> np.ndarray:
        """Return where a policy's action, in radians and metres, asks to go; or refuse all of it."""
        values = np.asarray(action)
        if values.shape != (self.low.size,) or values.dtype.kind not in "fiu":
            raise Hold(f"an action must be {self.low.size} numbers, not {values.dtype} of shape {values.shape}")
        with np.errstate(over="ignore"):
            target = self.inside(to_wire(values), "the action puts")
        far = np.abs(target - last)[JOINTS] > self._jump
        self._refuse(far, target, "the action puts", "farther from its last command than jump_degrees")
        return target

    def start(self, measured: np.ndarray) -> np.ndarray:
        """Return the first command. No command may lie past a limit, so a joint that does goes there in one step."""
        first = self.inside(measured, "feedback shows")
        why = "more than step_degrees past its limit. Move it back by hand, or raise step_degrees"
        self._refuse((np.abs(first - measured) > self.cap)[JOINTS], measured, "feedback shows", why)
        return first.astype(int)

    def inside(self, values: np.ndarray, source: str) -> np.ndarray:
        self._refuse(~np.isfinite(values), values, source, "which is not finite")
        clipped = np.clip(values, self.low, self.high)
        self._refuse(np.abs(values - clipped) > OVERSHOOT, values, source, "far beyond a PiperX's limits")
        return clipped

    def step(self, target: np.ndarray, last: np.ndarray) -> np.ndarray:
        """Return the next command. All joints are slowed alike, so a capped move keeps its direction."""
        move = np.rint(np.clip(target, self.low, self.high)) - last
        move[JOINTS] /= max(np.max(np.abs(move[JOINTS]) / self.cap[JOINTS]), 1)
        move[GRIPPER] = np.clip(move[GRIPPER], -self.cap[GRIPPER], self.cap[GRIPPER])
        return last + np.trunc(move).astype(int)

    def _refuse(self, wrong: np.ndarray, values: np.ndarray, source: str, why: str) -> None:
        if wrong.any():
            arm, index = np.argwhere(wrong)[0].tolist()
            raise Hold(f"{source} the {self._sides[arm]} arm's {describe_value(index, values[arm, index])}, {why}")
