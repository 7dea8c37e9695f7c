"""The Dream Trigger (paper, section 3.1 and appendix C.1)."""

import numpy as np
import torch
from torch import Tensor

from dreamavoid_gym.interface import Interface
from dreamavoid_gym.networks import Standardiser, mlp
from dreamavoid_gym.situation import Situation
from dreamavoid_gym.storage import Model


class TriggerModel(Model):
    """Frozen features averaged over time, every camera's side by side, and the state, through a three-layer MLP."""

    def __init__(
        self, interface: Interface, feature_size: int, stages: int, frames: int, stride: int, width: int = 256
    ) -> None:
        super().__init__(interface, feature_size=feature_size, stages=stages, frames=frames, stride=stride, width=width)
        if not (frames >= 1 and stride >= 1):
            raise ValueError(f"a trigger's frames and stride must be at least 1, not {frames} and {stride}")
        self.features = Standardiser(feature_size)
        self.state = Standardiser(interface.state_dim)
        self.head = mlp(feature_size + interface.state_dim, width, width, stages, dropout=0.1)

    def forward(self, windows: Tensor, states: Tensor) -> Tensor:
        """Map (batch, frames, feature_size) and (batch, state_dim) to logits (batch, stages)."""
        return self.head(torch.cat([self.features(windows.mean(dim=1)), self.state(states)], dim=1))

    def score(self, situation: Situation) -> np.ndarray:
        window = situation.history.window(situation.step, situation.observation)
        return self(window, situation.state())[0].sigmoid().numpy()
