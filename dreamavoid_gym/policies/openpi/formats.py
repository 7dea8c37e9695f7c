"""The observations that openpi's stock input transforms take. A dot in a key nests; a slash does not."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from flax.traverse_util import flatten_dict
from openpi import transforms
from openpi.policies.aloha_policy import AlohaInputs
from openpi.policies.droid_policy import DroidInputs
from openpi.policies.libero_policy import LiberoInputs
from torch import Tensor


@dataclass(frozen=True)
class Format:
    cameras: tuple[str, ...]
    states: dict[str, int | None]
    replan: int  # As in openpi's example for the robot.
    optional: tuple[str, ...] = ()
    unread: tuple[str, ...] = ()  # Cameras that it accepts, but never shows to the model.
    layout: str = "hwc"

    def describes(self, raw: Any) -> bool:
        """Whether openpi can take `raw` as it is."""
        leaves = flatten_dict(raw) if isinstance(raw, dict) else {}
        known = {key: tuple(key.split(".")) for key in (*self.cameras, *self.states, *self.unread)}
        found = {key: leaves[path] for key, path in known.items() if path in leaves}
        missing = known.keys() - {*found, *self.optional, *self.unread}
        strangers = [path for path in leaves if path[0] == "images" and path not in known.values()]
        return not (missing or strangers) and all(self._fits(key, value) for key, value in found.items())

    def _fits(self, key: str, value: Any) -> bool:
        if isinstance(value, Tensor):
            return False
        if key in self.states:
            return np.ndim(value) <= 1 and self.states[key] in (None, np.size(value))
        return np.ndim(value) == 3 and np.shape(value)[self.layout.index("c")] == 3


def stock_format(steps: Sequence[Any]) -> Format | None:
    """Return the format that the first of the input transforms reads, or None if it is the user's own."""
    first = next(step for step in steps if not isinstance(step, transforms.InjectDefaultPrompt))
    reader = type(first).__call__
    if reader is AlohaInputs.__call__:
        wrists = ("images.cam_left_wrist", "images.cam_right_wrist")
        return Format(("images.cam_high", *wrists), {"state": 14}, 25, wrists, ("images.cam_low",), "chw")
    if reader is LiberoInputs.__call__:
        return Format(("observation/image", "observation/wrist_image"), {"observation/state": _state_size(steps)}, 5)
    if reader is DroidInputs.__call__:
        cameras = ("observation/exterior_image_1_left", "observation/wrist_image_left")
        return Format(cameras, {"observation/joint_position": 7, "observation/gripper_position": 1}, 8)
    return None


def _state_size(steps: Sequence[Any]) -> int | None:
    """LIBERO's transforms also serve other robots. The statistics give the size, unless they are padded with zeros."""
    stats = next(step.norm_stats for step in steps if isinstance(step, transforms.Normalize))["state"]
    return len(stats.mean) if stats.mean[-1] or stats.std[-1] else None
