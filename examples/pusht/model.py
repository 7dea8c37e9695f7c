"""A small flow-matching policy in plain torch. It knows nothing of DreamAvoid."""

import numpy as np
import torch
from torch import Tensor, nn

from .pusher import CENTRE, relative, rotation

HORIZON = 8
REACH = 100.0  # Pixels to a unit of the network's positions.


def features(state: np.ndarray) -> np.ndarray:
    """Return the network's 12 inputs. The error's direction and log size keep the last few pixels visible."""
    pusher, velocity, error = relative(state)
    size = np.linalg.norm(error)
    parts = [
        (pusher - CENTRE) / REACH,
        velocity / 300,
        error / REACH,
        error / size,
        [np.log(size / 30), min(size / 20, 1)],
    ]
    return np.concatenate(parts, dtype=np.float32)


def to_chunk(actions: np.ndarray, state: np.ndarray) -> np.ndarray:
    """Turn (..., HORIZON, 2) targets on the table into the network's, which are relative to the block."""
    return ((actions - state[4:6]) @ rotation(state[6]) - CENTRE) / REACH


def to_actions(chunk: np.ndarray, state: np.ndarray) -> np.ndarray:
    """Undo `to_chunk`."""
    return np.clip((chunk * REACH + CENTRE) @ rotation(state[6]).T + state[4:6], 0, 512)


class Velocity(nn.Module):
    """The flow from noise, at t = 0, to a chunk, at t = 1."""

    def __init__(self, width: int = 256) -> None:
        super().__init__()
        self.net = nn.Sequential(
            nn.Linear(2 * HORIZON + 1 + 12, width), nn.GELU(),
            nn.Linear(width, width), nn.GELU(),
            nn.Linear(width, width), nn.GELU(),
            nn.Linear(width, 2 * HORIZON),
        )  # fmt: skip

    def forward(self, x: Tensor, t: Tensor, features: Tensor) -> Tensor:
        return self.net(torch.cat([x.flatten(1), t[:, None], features], dim=1)).view_as(x)
