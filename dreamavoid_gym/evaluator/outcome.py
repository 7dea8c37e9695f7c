"""Judging a dreamed path as a whole. Stored checkpoints hold this; training makes a `SurvivalEvaluator`."""

import torch
from torch import Tensor, nn

from dreamavoid_gym.evaluator.perception import PATH_FRAMES, PerceivingEvaluator
from dreamavoid_gym.interface import Interface
from dreamavoid_gym.networks import mlp


class OutcomeEvaluator(PerceivingEvaluator):
    def __init__(self, interface: Interface, feature_size: int, geometry_size: int, judges: int) -> None:
        super().__init__(interface, feature_size, geometry_size, judges)
        frames = min(interface.replan, PATH_FRAMES)
        self.change = mlp(geometry_size + self.motion.size, 192, 192, frames * geometry_size)
        self.judges = nn.ModuleList(mlp((frames + 1) * geometry_size, 96, 96, 1) for _ in range(judges))

    def logits(self, geometry: Tensor, motion: Tensor) -> Tensor:
        change = self.change(torch.cat([geometry, motion], dim=1))
        story = torch.cat([geometry, geometry.repeat(1, change.shape[1] // geometry.shape[1]) + change], dim=1)
        return torch.cat([judge(story) for judge in self.judges], dim=1)
