"""The `dreamavoid` evaluator for tasks that fail only by running out of time: dream the state, and ask who is ahead.

Nothing there is lost for good, so the chance of success hardly differs between chunks. How soon it comes does:

    score = E[success · discount^(steps still to go)], at the state that the chunk leads to

It reads no pixels, so it helps only where the state holds the objects as well as the robot.
"""

import numpy as np
import torch
from torch import Tensor

from dreamavoid_gym.evaluator.perception import Focus
from dreamavoid_gym.interface import Interface
from dreamavoid_gym.networks import Standardiser, mlp
from dreamavoid_gym.situation import Situation
from dreamavoid_gym.storage import Model


class PaceEvaluator(Model):
    """Its methods take standardised states and actions."""

    mix: Tensor  # Whitens a state and an action together, which brings out a target's offset from the robot.
    stride: Tensor  # How much each number of the state usually changes in a step.

    def __init__(self, interface: Interface) -> None:
        super().__init__(interface)
        size, inputs = interface.state_dim, interface.state_dim + interface.action_dim
        self.state, self.action, self.focus = Standardiser(size), Standardiser(interface.action_dim), Focus(size)
        self.register_buffer("mix", torch.eye(inputs))
        self.register_buffer("stride", torch.ones(size))
        self.change = mlp(inputs, 192, 192, 192, size)
        with torch.no_grad():
            self.change.get_parameter("0.weight").mul_(3)  # Contacts are sharp, and a smooth start learns them slowly.
        self.value = mlp(2 * size, 64, 64, 1)

    def strides(self, states: Tensor, actions: Tensor) -> Tensor:
        """Return the change in one step, in units of `stride`. A whole chunk's contacts are far harder to learn."""
        return self.change(torch.cat([states, actions], dim=1) @ self.mix)

    def logits(self, states: Tensor) -> Tensor:
        return self.value(torch.cat([states, self.focus(states) / 2], dim=1))[:, 0]

    def score(self, situation: Situation, candidates: np.ndarray) -> np.ndarray:
        states = self.state(situation.state()).expand(len(candidates), -1)
        chunks = self.action(torch.tensor(candidates[:, : self.interface.replan], dtype=torch.float32))
        for actions in chunks.unbind(dim=1):
            states = states + self.stride * self.strides(states, actions)
        return self.logits(states).double().sigmoid().numpy()
