"""What training may learn from: contacts, progress, irreversible failure and geometry, read from the simulator."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from benchmarks.simplerenv.tasks import has_drawer, suite_of

FALLEN = 0.15  # Metres below where it began: off the table, by the simulator's own rule for move_near.
LIFTED = 0.01  # What the picking tasks ask for.
LEAST_IMPULSE = 1e-6  # SAPIEN also lists pairs that are merely close.

# Per suite: how far the handle is in front of the drawer's origin, and the openings that count as closed and as open.
_DRAWERS = {"bridge": (0.12, 0.04, 0.10), "fractal": (0.3425, 0.05, 0.15)}


@dataclass(frozen=True)
class _Reading:
    reach: np.ndarray  # From the hand to what it must take hold of.
    rest: np.ndarray  # From there to the goal.
    engaged: bool  # Reaching is over.
    touching: list[bool]
    failed: bool = False


class Signals:
    """Follows one episode, from just after its reset."""

    def __init__(self, simulator: Any, task: str) -> None:
        self._simulator, self._task = simulator, task
        self._heights = {actor.id: actor.pose.p[2] for actor in simulator.get_actors()}
        self._first = self._read()
        self._contacts = np.zeros(len(self._first.touching), bool)

    def info(self, success: bool) -> dict[str, Any]:
        """Reaching is worth 0.4, taking hold 0.1 and the way to the goal 0.45; the rest comes with success."""
        now, first = self._read(), self._first
        self._contacts = self._contacts | now.touching
        self._contacts[-1] |= success  # Some goals are met in mid-air, before any touch.
        reached, moved = _covered(now.reach, first.reach), _covered(now.rest, first.rest)
        to_robot = self._simulator.agent.robot.pose.to_transformation_matrix()[:3, :3].T
        return {
            "failed": now.failed and not success,
            "progress": 1.0 if success else (0.5 if now.engaged else 0.4 * reached) + 0.45 * moved,
            "contacts": self._contacts.copy(),
            "geometry": np.concatenate([to_robot @ now.reach, to_robot @ now.rest]).astype(np.float32),
        }

    def _read(self) -> _Reading:
        return self._read_drawer() if has_drawer(self._task) else self._read_objects()

    def _read_objects(self) -> _Reading:
        simulator, picking = self._simulator, "/pick_" in self._task
        item = simulator.obj if picking else simulator.episode_source_obj
        touched, held = self._touching(item), bool(simulator.agent.check_grasp(item))
        reach, lost = item.pose.p - simulator.tcp.pose.p, self._fallen(item) and not held
        by_robot = not touched.isdisjoint(simulator.robot_link_ids)
        if picking:
            rest = np.array([0, 0, max(self._heights[item.id] + LIFTED - item.pose.p[2], 0)])
            return _Reading(reach, rest, held, [by_robot], lost)
        target = simulator.episode_target_obj
        rest = target.pose.p - item.pose.p
        return _Reading(reach, rest, held, [by_robot, target.id in touched], lost or self._fallen(target))

    def _read_drawer(self) -> _Reading:
        simulator = self._simulator
        handle, closed, opened = _DRAWERS[suite_of(self._task)]
        frame = simulator.drawer_obj.pose.to_transformation_matrix()
        outward, opening = frame[:3, 0], simulator.art_obj.get_qpos()[simulator.joint_idx]
        travel = max(opened - opening, 0) if "/open_" in self._task else min(closed - opening, 0)
        by_robot = not self._touching(simulator.drawer_obj).isdisjoint(simulator.robot_link_ids)
        return _Reading(frame[:3, 3] + handle * outward - simulator.tcp.pose.p, travel * outward, by_robot, [by_robot])

    def _fallen(self, actor: Any) -> bool:
        return bool(actor.pose.p[2] < self._heights[actor.id] - FALLEN)

    def _touching(self, actor: Any) -> set[int]:
        touched = set()
        for contact in self._simulator._scene.get_contacts():
            pair = {contact.actor0.id, contact.actor1.id}
            if actor.id in pair and np.linalg.norm(sum(point.impulse for point in contact.points)) > LEAST_IMPULSE:
                touched |= pair - {actor.id}
        return touched


def _covered(left: np.ndarray, at_first: np.ndarray) -> float:
    return float(np.clip(1 - np.linalg.norm(left) / np.linalg.norm(at_first), 0, 1))
