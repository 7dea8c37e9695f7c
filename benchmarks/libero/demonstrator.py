"""A top-down pick-and-place script for `libero_object`.

It keeps no phase and no timer: apart from its noise, each action follows from where things are now, so a policy
that sees one observation can copy it, and it recovers when it is knocked off course.
"""

import mujoco
import numpy as np

from benchmarks.libero.basket import Reading

GAIN = 18.0  # Action per metre of error. A full action moves the hand about 12 mm a step.
TURN_GAIN = 1.0  # Action per radian.
GRASP_DEPTH = 0.028  # Below the item's top.
LOWEST_GRASP = 0.008
CARRY_HEIGHT = 0.19  # Of the item's underside: above the basket's rim and the tallest bottle.
DROP_HEIGHT = 0.05  # The hand follows the item down, because a carton can cling to an open finger.
NOISE = np.array([0.06, 0.06, 0.06, 0.01, 0.01, 0.01])
NOISE_MEMORY = 0.8  # A hand wanders; it does not jitter.
OPEN, CLOSE = -1.0, 1.0


class PickAndPlace:
    def __init__(self, seed: int, start: Reading) -> None:
        self._random = np.random.default_rng(seed)
        self._speed = self._random.uniform(0.85, 1.0)
        self._drop_offset = self._random.normal(0, 0.006, 2)
        self._wander = self._random.normal(size=6)
        # The fingers close along y unless the item is clearly narrower along x. Quaternions are wxyz, pointing down.
        length, width, _ = start.item_box[1] - start.item_box[0]
        self._pose = np.array([0, 1, 0, 0.0] if width < length + 0.015 else [0, 0.5**0.5, 0.5**0.5, 0])

    def act(self, now: Reading, state: np.ndarray) -> np.ndarray:
        turn = self._turn(state[3:6])
        move, fingers = self._carry(now) if now.held or _over_basket(now) else self._reach(now, turn)
        move = GAIN * move
        move *= self._speed / max(1.0, np.abs(move).max())
        self._wander = NOISE_MEMORY * self._wander + (1 - NOISE_MEMORY**2) ** 0.5 * self._random.normal(size=6)
        arm = np.concatenate([move, np.clip(TURN_GAIN * turn, -0.5, 0.5)]) + NOISE * self._wander
        return np.append(arm.clip(-1, 1), fingers).astype(np.float32)

    def _reach(self, now: Reading, turn: np.ndarray) -> tuple[np.ndarray, float]:
        """Slide down a funnel that lets the fingers below the item's top only once they straddle it."""
        top = now.item_box[1, 2]
        grasp = np.append(now.item_box.mean(axis=0)[:2], max(top - GRASP_DEPTH, LOWEST_GRASP))
        move = grasp - now.gripper
        aside = np.linalg.norm(move[:2]) + 0.05 * abs(turn[2])
        arrived = aside < 0.02 and move[2] > -0.012
        move[2] += np.interp(aside, [0.012, 0.025, 0.12], [0, 0.045, 0.14])
        return move, CLOSE if arrived else OPEN

    def _carry(self, now: Reading) -> tuple[np.ndarray, float]:
        """Rise, cross as the item gains height, and let go above the basket."""
        underside = now.item_box[0, 2]
        across = now.basket[:2] + self._drop_offset - now.item[:2]
        distance = np.linalg.norm(across)
        height = np.interp(distance, [0.02, 0.045], [DROP_HEIGHT, CARRY_HEIGHT])
        stride = np.interp(underside, [0.02, 0.12], [0, 0.07])
        move = np.append(across * min(1.0, stride / max(distance, 1e-6)), np.clip(height - underside, -0.05, 0.07))
        return move, OPEN if distance < 0.02 or not now.held else CLOSE

    def _turn(self, axis_angle: np.ndarray) -> np.ndarray:
        """Return the rotation vector, in the world frame, from the hand's pose to the grasping pose."""
        inverse, difference, turn = np.empty(4), np.empty(4), np.empty(3)
        angle = np.linalg.norm(axis_angle)
        mujoco.mju_axisAngle2Quat(inverse, axis_angle / max(angle, 1e-9), -angle)
        mujoco.mju_mulQuat(difference, self._pose, inverse)
        mujoco.mju_quat2Vel(turn, difference, 1.0)
        return turn


def _over_basket(now: Reading) -> bool:
    return bool(np.linalg.norm((now.basket - now.item)[:2]) < 0.05)
