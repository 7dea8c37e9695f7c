"""The `info` keys that training reads: contacts, geometry, progress and failure."""

from typing import Any

import numpy as np

from benchmarks.robotwin.stages import Grasp, Place, centre

LIFT = 0.02  # Metres above its start at which an item counts as carried.
FALLEN = 0.6  # The table's top is at 0.74, and the arms cannot reach the floor.
BEFORE_SUCCESS = 0.95


class Signals:
    """Follows one episode from its start. A placement comes straight after the grasp that it depends on."""

    def __init__(self, task: Any, stages: list[Grasp | Place]) -> None:
        self._task, self._stages = task, stages
        self._rest = self._heights()
        self._distances = np.linalg.norm(self._offsets(), axis=1)
        self._lifted, self._made = np.zeros((2, len(stages)), bool)
        self._grasps = np.array([isinstance(stage, Grasp) for stage in stages])

    def read(self, success: bool) -> dict[str, Any]:
        heights, offsets = self._heights(), self._offsets()
        pressed = [
            [body.entity for body in contact.bodies]
            for contact in self._task.scene.get_contacts()
            if any(point.impulse.any() for point in contact.points)  # PhysX also lists bodies that are merely near.
        ]
        for index, stage in enumerate(self._stages):
            item = getattr(self._task, stage.item).actor
            touching = {entity.name for pair in pressed if item in pair for entity in pair if entity != item}
            if isinstance(stage, Grasp):
                self._made[index] |= bool(touching & self._fingers(stage.arms))
            else:
                robot = {link.name for link in self._task.robot.left_entity.get_links()}
                self._made[index] |= self._lifted[index] and bool(touching - robot)
                self._lifted[index] |= self._made[index - 1] and heights[index] > self._rest[index] + LIFT
        self._made |= success
        nearness = (1 - np.linalg.norm(offsets, axis=1) / self._distances).clip(0, 1)
        return {
            "contacts": self._made.copy(),
            "geometry": offsets.reshape(-1).astype(np.float32),
            "progress": 1.0
            if success
            else BEFORE_SUCCESS * float(np.maximum(nearness, self._made & self._grasps).mean()),
            "failed": not success and bool((heights < FALLEN).any()),
        }

    def _heights(self) -> np.ndarray:
        return np.array([centre(getattr(self._task, stage.item))[2] for stage in self._stages])

    def _offsets(self) -> np.ndarray:
        return np.array([s.offset(self._task) if isinstance(s, Place) else self._reach(s) for s in self._stages])

    def _reach(self, grasp: Grasp) -> np.ndarray:
        """Return the item's offset from the nearest hand that may take it."""
        hands = [getattr(self._task.robot, f"get_{arm}_tcp_pose")()[:3] for arm in grasp.arms]
        offsets = centre(getattr(self._task, grasp.item)) - hands
        return offsets[np.linalg.norm(offsets, axis=1).argmin()]

    def _fingers(self, arms: tuple[str, ...]) -> set[str]:
        return {joint.child_link.name for arm in arms for joint, *_ in getattr(self._task.robot, f"{arm}_gripper")}
