"""Scripts for SimplerEnv, and a stand-in for GR00T's server that takes the inputs of its published checkpoints."""

from types import SimpleNamespace

import numpy as np

from tests.serving.test_groot_client import StandInServer, serving

LANGUAGE = "annotation.human.action.task_description"
ACTIONS = ["x", "y", "z", "roll", "pitch", "yaw", "gripper"]
INPUTS = {
    "bridge": ("image_0", ["x", "y", "z", "roll", "pitch", "yaw", "pad", "gripper"]),
    "fractal": ("image", ["x", "y", "z", "rx", "ry", "rz", "rw", "gripper"]),
}
HORIZON = 8


class Checkpoint:
    """`act` maps a state to an action, which is repeated through the chunk with a little noise."""

    def __init__(self, suite, act):
        (self.camera, self.states), self.act = INPUTS[suite], act
        self.batches, self.rng = [], np.random.default_rng(0)

    def get_modality_config(self):
        keys = {"video": [self.camera], "state": self.states, "action": ACTIONS, "language": [LANGUAGE]}
        return {
            kind: SimpleNamespace(modality_keys=names, delta_indices=list(range(HORIZON if kind == "action" else 1)))
            for kind, names in keys.items()
        }

    def reset(self, options=None):
        return {}

    def get_action(self, observation, options=None):
        self.batches.append(observation)
        states = np.concatenate([observation["state"][name][:, 0] for name in self.states], axis=1)
        chunks = np.float32([self.act(state) + self.rng.normal(0, 5e-4, (HORIZON, 7)) for state in states])
        return {name: chunks[..., [index]] for index, name in enumerate(ACTIONS)}, {}


def groot_server(checkpoint):
    return serving(SimpleNamespace(Server=StandInServer), checkpoint)


def descend(state):
    return np.array([0, 0, -0.005, 0, 0, 0, 1])


def push_drawer_shut(state):
    """The WidowX's drawer is always within a centimetre of one place, so the hand's position is enough to go by."""
    x, y, z = state[:3]
    if z > 0.07:
        return toward(np.subtract([0.35, -0.09, 0.04 if y < -0.06 else z], state[:3]) / 4, 0, 0.015)
    return toward([0.38 - x, 0.2, 0], 0, 0.015)


def toward(offset, gripper, most):
    return np.array([*np.multiply(offset, min(1, most / np.linalg.norm(offset))), 0, 0, 0, gripper])


def stack(info, step):
    """Steers the WidowX by `geometry`: over the item, down, close, up, over the target, down."""
    reach, rest = info["geometry"].reshape(2, 3)
    if step < 28:
        return toward((reach + np.array([0, 0, 0.05 * (step < 14)])) / 2, step < 24, 0.025)
    return toward((rest * [step > 32, step > 32, 1] + [0, 0, 0.08 if step < 50 else 0.03]) / 2, 0, 0.02)


def pick(info, step):
    """The same for the Google robot, which then lifts."""
    reach = info["geometry"][:3]
    if step < 28:
        return toward(reach + np.array([0, 0, 0.12 * (step < 12)]), 0.5 * (step < 24), 0.1)
    return toward([0, 0, 1], 0, 0.06)


def shut(info, step):
    """The Google robot goes in front of the handle, and pushes."""
    reach, rest = info["geometry"].reshape(2, 3)
    return toward(reach - [0.08, 0, -0.25 * (step < 6)] if step < 20 else reach + rest + [0.05, 0, 0], 0, 0.12)
