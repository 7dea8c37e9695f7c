"""An action-conditioned world model in the frozen encoder's feature space."""

import numpy as np
import torch
from torch import Tensor, nn

from dreamavoid_gym.interface import Interface
from dreamavoid_gym.networks import MotionEncoder, Standardiser, mlp


def dream_offsets(replan: int, frames: int) -> np.ndarray:
    """Return up to `frames` evenly spaced steps after a decision, the last being the next decision."""
    count = min(frames, replan)
    return np.arange(1, count + 1) * replan // count


class LatentWorldModel(nn.Module):
    def __init__(self, interface: Interface, feature_size: int, frames: int, width: int) -> None:
        super().__init__()
        self.features = Standardiser(feature_size)
        self.motion = MotionEncoder(interface)
        self.change = mlp(feature_size + self.motion.size, width, width, frames * feature_size)

    def read(self, features: Tensor, states: Tensor, chunks: Tensor) -> tuple[Tensor, Tensor]:
        """Return the standardised present and motion; one observation may stand for a batch of chunks."""
        count = len(chunks)
        return self.features(features).expand(count, -1), self.motion(states.expand(count, -1), chunks)

    def forward(self, present: Tensor, motion: Tensor) -> Tensor:
        """Dream standardised features, (batch, frames, feature_size)."""
        return present[:, None] + self.change(torch.cat([present, motion], dim=1)).unflatten(1, (-1, present.shape[1]))
