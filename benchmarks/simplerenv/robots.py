"""GR00T's conventions for the two robots: what a policy sees, and what its gripper number means."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.spatial.transform import Rotation

INSTRUCTION_KEY = "annotation.human.action.task_description"
STICKY_STEPS = 15

_POINTING_DOWN = np.array([[0, 0, 1], [0, 1, 0], [-1, 0, 0]])  # The hand's rotation that Bridge's data calls zero.

Gripper = Callable[[float], float]


@dataclass(frozen=True)
class Robot:
    camera: str
    image_key: str
    image_size: tuple[int, int]  # Height, width.
    state_names: tuple[str, ...]
    state: Callable[[np.ndarray], list[float]]  # From `eef_pos`: position, quaternion wxyz, opening from 0 to 1.
    new_gripper: Callable[[], Gripper]  # From the policy's number (0 closes, 1 opens) to the controller's.
    replan: int

    def senses(self, hand: np.ndarray, instruction: str) -> dict[str, Any]:
        """Return an observation but for its image.

        GR00T finds its `state.x` at `hand.x`. Under `state.`, other policies would get them joined alphabetically.
        """
        state = np.array(self.state(hand), np.float32)
        named = {f"hand.{name}": state[[index]] for index, name in enumerate(self.state_names)}
        return {"state": state, **named, INSTRUCTION_KEY: instruction}


class StickyGripper:
    """The Google robot's fingers take a change, 1 closing. A decided one is repeated, whatever comes meanwhile."""

    def __init__(self) -> None:
        self._change, self._repeats_left = 0.0, 0

    def __call__(self, opening: float) -> float:
        if self._repeats_left:
            self._repeats_left -= 1
        else:
            self._change = 1 - 2 * opening
            self._repeats_left = STICKY_STEPS - 1 if abs(self._change) > 0.5 else 0
        return self._change


def _open_or_closed(opening: float) -> float:
    return 1.0 if opening > 0.5 else -1.0


def _bridge_state(hand: np.ndarray) -> list[float]:
    rotation = Rotation.from_quat(hand[[4, 5, 6, 3]]).as_matrix() @ _POINTING_DOWN.T
    return [*hand[:3], *Rotation.from_matrix(rotation).as_euler("xyz"), 0, hand[7]]


def _fractal_state(hand: np.ndarray) -> list[float]:
    return [*hand[[0, 1, 2, 4, 5, 6, 3]], 1 - hand[7]]


ROBOTS = {
    "bridge": Robot(
        camera="3rd_view_camera",
        image_key="video.image_0",
        image_size=(256, 256),
        state_names=("x", "y", "z", "roll", "pitch", "yaw", "pad", "gripper"),
        state=_bridge_state,
        new_gripper=lambda: _open_or_closed,
        replan=4,
    ),
    "fractal": Robot(
        camera="overhead_camera",
        image_key="video.image",
        image_size=(256, 320),
        state_names=("x", "y", "z", "rx", "ry", "rz", "rw", "gripper"),
        state=_fractal_state,
        new_gripper=StickyGripper,
        replan=1,
    ),
}
