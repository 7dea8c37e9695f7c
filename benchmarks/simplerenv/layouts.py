"""Initial states for training.

Most tasks draw theirs from a grid of 3 to 60 placements, so other seeds alone would repeat the test's. For a training
seed, everything the robot handles is moved and turned by at least a margin, which no test seed ever does.
"""

from typing import Any

import numpy as np
from scipy.spatial.transform import Rotation

SHIFT = (0.005, 0.015)  # Metres.
OBJECT_TURN = (5, 15)  # Degrees. The grid's angles are at least 45 apart.
CABINET_TURN = (1.5, 3)  # The WidowX tests turn theirs by up to 0.57.


def displace_objects(simulator: Any, rng: np.random.Generator) -> None:
    """Change where the simulator is about to drop its objects."""
    plan = simulator.obj_init_options
    if "init_rot_quat" in plan:  # One object, whose place is drawn from a whole rectangle.
        plan["init_rot_quat"] = _turned(plan["init_rot_quat"], OBJECT_TURN, rng)
    if "init_xys" in plan:
        # Copies, since these are the grid's own arrays.
        places, rotations = np.array(plan["init_xys"], float), np.array(plan["init_rot_quats"], float)
        for index, model in enumerate(simulator.episode_model_ids):
            if not model.startswith("dummy_"):  # An unseen marker of the basket or sink, which stay where they are.
                places[index] += _shift(rng)
                rotations[index] = _turned(rotations[index], OBJECT_TURN, rng)
        plan.update(init_xys=places, init_rot_quats=rotations)


def displace_cabinet(cabinet: Any, rng: np.random.Generator) -> None:
    pose = cabinet.pose
    pose.set_p(pose.p + np.append(_shift(rng), 0))
    pose.set_q(_turned(pose.q, CABINET_TURN, rng))
    cabinet.set_pose(pose)


def _shift(rng: np.random.Generator) -> np.ndarray:
    direction = rng.uniform(0, 2 * np.pi)
    return rng.uniform(*SHIFT) * np.array([np.cos(direction), np.sin(direction)])


def _turned(wxyz: np.ndarray, degrees: tuple[float, float], rng: np.random.Generator) -> np.ndarray:
    turn = Rotation.from_euler("z", rng.choice([-1, 1]) * rng.uniform(*degrees), degrees=True)
    return np.roll((turn * Rotation.from_quat(np.roll(wxyz, -1))).as_quat(), 1)
