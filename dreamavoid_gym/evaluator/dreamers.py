"""The evaluators that dream frozen features: the paper's, and the GPC-RANK baseline."""

import numpy as np
import torch
from torch import Tensor

from dreamavoid_gym.evaluator.value_model import ValueModel
from dreamavoid_gym.evaluator.world_model import LatentWorldModel
from dreamavoid_gym.interface import Interface
from dreamavoid_gym.networks import mlp
from dreamavoid_gym.situation import Situation
from dreamavoid_gym.storage import Model


class Dreamer(Model):
    world: LatentWorldModel

    def judge(self, present: Tensor, motion: Tensor, future: Tensor) -> Tensor:
        """Return the value (batch,) of a real or dreamed future."""
        raise NotImplementedError

    def score(self, situation: Situation, candidates: np.ndarray) -> np.ndarray:
        chunks = torch.tensor(candidates, dtype=torch.float32)
        present, motion = self.world.read(situation.features(), situation.state(), chunks)
        return self.judge(present, motion, self.world(present, motion)).numpy()


class ProgressEvaluator(Dreamer):
    """The paper's Dream Evaluator: the progress that the dreamed frames show."""

    def __init__(
        self, interface: Interface, feature_size: int, frames: int, width: int, value_width: int, value_layers: int
    ) -> None:
        super().__init__(
            interface,
            feature_size=feature_size,
            frames=frames,
            width=width,
            value_width=value_width,
            value_layers=value_layers,
        )
        self.world = LatentWorldModel(interface, feature_size, frames, width)
        self.value = ValueModel(feature_size, self.world.motion.size, frames, value_width, value_layers)

    def judge(self, present: Tensor, motion: Tensor, future: Tensor) -> Tensor:
        return self.value(present, motion, future)


class LastFrameEvaluator(Dreamer):
    """GPC-RANK: a reward predictor that sees only the last frame of the dream."""

    def __init__(self, interface: Interface, feature_size: int, width: int) -> None:
        super().__init__(interface, feature_size=feature_size, width=width)
        self.world = LatentWorldModel(interface, feature_size, 1, width)
        self.reward = mlp(feature_size, width, width, 1)

    def judge(self, present: Tensor, motion: Tensor, future: Tensor) -> Tensor:
        return self.reward(future[:, -1])[:, 0]
