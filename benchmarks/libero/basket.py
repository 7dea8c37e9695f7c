"""Privileged readings of a `libero_object` task, in which one named object must go into the basket."""

from dataclasses import dataclass
from typing import Any

import mujoco
import numpy as np

from benchmarks.libero.scene import Scene

OUT_OF_REACH = 1.2  # Metres along the floor from the arm's base; the stretched arm and its fingers are shorter.
BASKET_RADIUS = 0.06


@dataclass(frozen=True)
class Reading:
    """Positions in the world frame, in metres."""

    gripper: np.ndarray
    item: np.ndarray
    item_box: np.ndarray  # (2, 3): the lowest and highest corner of the box around it
    basket: np.ndarray  # The middle of the region that counts as inside.
    held: bool
    lost: bool
    contacts: np.ndarray  # So far: a finger has touched the item, the item has met the basket.
    first_distances: tuple[float, float]  # Gripper to item and item to basket, when the episode began.

    def info(self, success: bool) -> dict[str, Any]:
        return {
            "failed": self.lost and not success,
            "progress": 1.0 if success else self._progress(),
            "contacts": self.contacts.copy(),
            "geometry": np.concatenate([self.item - self.gripper, self.basket - self.item]).astype(np.float32),
        }

    def _progress(self) -> float:
        """Reaching is worth 0.4, holding 0.1 and carrying 0.45; the rest comes with success."""
        left = np.divide(_distances(self.gripper, self.item, self.basket), self.first_distances)
        reached, carried = np.clip(1 - left, 0, 1)
        dropping_in = np.linalg.norm((self.basket - self.item)[:2]) < BASKET_RADIUS
        return float((0.5 if self.held or dropping_in else 0.4 * reached) + 0.45 * carried)


class BasketReader:
    def __init__(self, scene: Scene) -> None:
        self._scene = scene
        model, libero = scene.model, scene.libero
        [(_, item, region)] = libero.parsed_problem["goal_state"]
        self._item, self._region = libero.obj_body_id[item], model.site(region).id
        self._half_depth = model.site_size[self._region, 2]
        self._base = model.body(libero.robots[0].robot_model.root_body).id
        self._item_geoms = model.body_rootid[model.geom_bodyid] == self._item
        self._basket_geoms = model.body_rootid[model.geom_bodyid] == model.body_rootid[model.site_bodyid[self._region]]
        named = libero.robots[0].gripper.important_geoms
        self._fingers = [[model.geom(name).id for name in named[side]] for side in ("left_finger", "right_finger")]
        self._boxes = np.flatnonzero(self._item_geoms & (model.geom_type == mujoco.mjtGeom.mjGEOM_BOX))

    def read(self, previous: Reading | None) -> Reading:
        """Read the scene straight after a step; `previous` is None for an episode's first reading."""
        data = self._scene.data
        gripper, item, basket = self._scene.sensed.state[:3], data.xpos[self._item], data.site_xpos[self._region]
        pairs = data.contact.geom
        touched = np.zeros(len(self._item_geoms), bool)
        touched[pairs[self._item_geoms[pairs[:, ::-1]]]] = True
        left, right = (touched[finger].any() for finger in self._fingers)
        box = self._item_box()
        # A clean drop succeeds in mid-air, before any touch, so coming down through the opening counts too.
        entered = np.linalg.norm((basket - item)[:2]) < BASKET_RADIUS and box[0, 2] < basket[2] + self._half_depth
        contacts = np.array([left or right, entered or touched[self._basket_geoms].any()])
        return Reading(
            gripper=gripper,
            item=item.copy(),
            item_box=box,
            basket=basket.copy(),
            held=bool(left and right),
            lost=bool(np.linalg.norm((item - data.xpos[self._base])[:2]) > OUT_OF_REACH),
            contacts=contacts | previous.contacts if previous else contacts,
            first_distances=previous.first_distances if previous else _distances(gripper, item, basket),
        )

    def _item_box(self) -> np.ndarray:
        model, data, boxes = self._scene.model, self._scene.data, self._boxes
        reach = np.einsum("gij,gj->gi", np.abs(data.geom_xmat[boxes].reshape(-1, 3, 3)), model.geom_size[boxes])
        return np.stack([(data.geom_xpos[boxes] - reach).min(axis=0), (data.geom_xpos[boxes] + reach).max(axis=0)])


def _distances(gripper: np.ndarray, item: np.ndarray, basket: np.ndarray) -> tuple[float, float]:
    return float(np.linalg.norm(item - gripper)), float(np.linalg.norm(basket - item))
