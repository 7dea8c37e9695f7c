"""The paper's value model and its loss (section 3.3)."""

import torch
from torch import Tensor, nn
from torch.nn.functional import huber_loss

from dreamavoid_gym.networks import mlp


class ValueModel(nn.Module):
    """A transformer over the present and future frames, joined with the state and actions, gives a progress delta."""

    def __init__(self, feature_size: int, motion_size: int, frames: int, width: int, layers: int) -> None:
        super().__init__()
        self.embed = nn.Linear(feature_size, width)
        self.position = nn.Parameter(0.02 * torch.randn(frames + 1, width))
        layer = nn.TransformerEncoderLayer(
            width, max(width // 64, 1), 2 * width, 0.1, batch_first=True, norm_first=True
        )
        self.transformer = nn.TransformerEncoder(layer, layers, nn.LayerNorm(width), enable_nested_tensor=False)
        self.motion = nn.Linear(motion_size, width)
        self.head = mlp(2 * width, width, 1)

    def forward(self, present: Tensor, motion: Tensor, future: Tensor) -> Tensor:
        tokens = self.embed(torch.cat([present[:, None], future], dim=1)) + self.position
        return self.head(torch.cat([self.transformer(tokens).mean(dim=1), self.motion(motion)], dim=1))[:, 0]


def value_loss(
    values: Tensor, labels: Tensor, delta: float = 1.0, rank_weight: float = 0.5, margin_scale: float = 1.0
) -> Tensor:
    """Return mean Huber(v, z) + λ·mean over pairs with zᵢ > zⱼ of max(0, α·(zᵢ − zⱼ) − (vᵢ − vⱼ))."""
    gaps = labels[:, None] - labels
    shortfalls = (margin_scale * gaps - (values[:, None] - values)).relu()
    pairs = gaps > 0
    return huber_loss(values, labels, delta=delta) + rank_weight * (shortfalls * pairs).sum() / pairs.sum().clamp(min=1)
