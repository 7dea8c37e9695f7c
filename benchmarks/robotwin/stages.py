"""Each of the paper's tasks as a list of grasps and placements."""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np


@dataclass(frozen=True)
class Grasp:
    item: str  # The task's attribute.
    arms: tuple[str, ...] = ("left", "right")


@dataclass(frozen=True)
class Place:
    item: str
    offset: Callable[[Any], np.ndarray]  # From where the item is to where the task's success rule wants it.


def centre(actor: Any) -> np.ndarray:
    return np.array(actor.get_pose().p, float)


def _point(actor: Any, index: int = 0) -> np.ndarray:
    return np.array(actor.get_functional_point(index)[:3])


def _to_hook(task: Any) -> np.ndarray:
    tip = _point(task.rack)
    return np.append((centre(task.rack) + tip)[:2] / 2, tip[2]) - _point(task.mug)


def _onto(item: str, base: str, height: float = 0.0) -> list[Grasp | Place]:
    def offset(task: Any) -> np.ndarray:
        return centre(getattr(task, base)) - centre(getattr(task, item)) + [0, 0, height]

    return [Grasp(item), Place(item, offset)]


def _stack(kind: str, rise: float) -> list[Grasp | Place]:
    first, *rest = (f"{kind}{number}" for number in (1, 2, 3))
    stages: list[Grasp | Place] = [
        Grasp(first),
        Place(first, lambda task: getattr(task, f"{first}_target_pose")[:3] - centre(getattr(task, first))),
    ]
    return stages + [stage for base, item in pairwise([first, *rest]) for stage in _onto(item, base, rise)]


STAGES: dict[str, list[Grasp | Place]] = {
    "hanging_mug": [
        Grasp("mug", ("left",)),
        Grasp("mug", ("right",)),
        Place("mug", _to_hook),
    ],
    "handover_block": [
        Grasp("box", ("left",)),
        Grasp("box", ("right",)),
        Place("box", lambda task: _point(task.target_box, 1) - _point(task.box)),
    ],
    "stack_bowls_three": _stack("bowl", 0.03),
    "stack_blocks_three": _stack("block", 0.05),
    "place_phone_stand": [Grasp("phone"), Place("phone", lambda task: _point(task.stand) - _point(task.phone))],
    "stamp_seal": _onto("seal", "target"),
    "place_can_basket": [*_onto("can", "basket"), Grasp("basket")],
    "move_stapler_pad": _onto("stapler", "pad"),
}
