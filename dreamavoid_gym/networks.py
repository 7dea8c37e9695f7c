"""Layers that several models share."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import adaptive_avg_pool1d, silu

from dreamavoid_gym.interface import Interface
from dreamavoid_gym.observation import stack_views

VIEW_SIZE = 64
IDLE_SPREAD = 1e-4  # A tenth of a millimetre: above the wobble of a gripper that holds still.


def mlp(*sizes: int, dropout: float = 0.0) -> nn.Sequential:
    layers: list[nn.Module] = []
    for inputs, outputs in pairwise(sizes):
        layers += [nn.Linear(inputs, outputs), nn.SiLU(), nn.Dropout(dropout)]
    return nn.Sequential(*layers[:-2])


class Ensemble(nn.Module):
    """Several independent MLPs, run as one batched product."""

    def __init__(self, members: int, *sizes: int) -> None:
        super().__init__()
        shapes = list(pairwise(sizes))
        self.weights = nn.ParameterList(torch.randn(members, *shape) / shape[0] ** 0.5 for shape in shapes)
        self.biases = nn.ParameterList(torch.zeros(members, 1, outputs) for _, outputs in shapes)

    def forward(self, inputs: Tensor) -> Tensor:
        """Map (..., sizes[0]) to (..., members, sizes[-1])."""
        values = inputs.flatten(0, -2).expand(len(self.weights[0]), -1, -1)
        for layer, (weight, bias) in enumerate(zip(self.weights, self.biases, strict=True)):
            values = torch.baddbmm(bias, silu(values) if layer else values, weight)
        return values.transpose(0, 1).unflatten(0, inputs.shape[:-1])


class Standardiser(nn.Module):
    """Shifts and scales the last axis. Its statistics are saved with the model, so acting cannot use others.

    A value that never moved in training, such as an idle arm's joint, becomes 0 whatever it is later. Otherwise
    a network learns to read its rounding noise, and the slightest jitter there ruins the output.
    """

    mean: Tensor
    scale: Tensor
    gain: Tensor

    def __init__(self, size: int) -> None:
        super().__init__()
        self.register_buffer("mean", torch.zeros(size))
        self.register_buffer("scale", torch.ones(size))
        self.register_buffer("gain", torch.ones(size))

    def fit(self, values: Tensor) -> None:
        if values.numel():
            rows = values.flatten(0, -2).double()
            spread = rows.std(dim=0, correction=0)
            moving = spread > IDLE_SPREAD
            self.mean.copy_(rows.mean(dim=0))
            # The floor keeps a value that barely moves from weighing as much as one that does.
            self.scale.copy_(spread.clamp(min=0.01 * float(spread.max())) * moving)
            self.gain.copy_(torch.where(moving, 1 / self.scale, 0))

    def forward(self, values: Tensor) -> Tensor:
        return (values - self.mean) * self.gain

    def undo(self, values: Tensor) -> Tensor:
        return values * self.scale + self.mean


class MotionEncoder(nn.Module):
    """Describes the state and the part of a chunk that will run, as one standardised vector."""

    def __init__(self, interface: Interface) -> None:
        super().__init__()
        self._interface, self.bins = interface, min(interface.replan, 8)
        self.state = Standardiser(interface.state_dim)
        self.actions = Standardiser(interface.action_dim)
        self.size = interface.state_dim + self.bins * interface.action_dim

    def fit(self, states: Tensor, chunks: Tensor) -> None:
        self.state.fit(states)
        self.actions.fit(self._relative(states, chunks))

    def forward(self, states: Tensor, chunks: Tensor) -> Tensor:
        """Map (batch, state_dim) and (batch, steps, action_dim) to (batch, size)."""
        actions = self.actions(self._relative(states, chunks)).transpose(1, 2)
        return torch.cat([self.state(states), adaptive_avg_pool1d(actions, self.bins).flatten(1)], dim=1)

    def commands(self, motion: Tensor) -> Tensor:
        """Return the actions in `motion`, (batch, action_dim, bins), scaled but with no motion at zero."""
        binned = motion[:, self._interface.state_dim :].unflatten(1, (-1, self.bins))
        return binned + (self.actions.mean * self.actions.gain)[:, None]

    def _relative(self, states: Tensor, chunks: Tensor) -> Tensor:
        executed = chunks[:, : self._interface.replan]
        return executed - states[:, None] if self._interface.absolute_actions else executed


class ViewsCNN(nn.Module):
    """One small convolutional tower per camera, giving `width` numbers each."""

    def __init__(self, cameras: int, width: int) -> None:
        super().__init__()
        self.size = cameras * width
        self.towers = nn.ModuleList(_tower(width) for _ in range(cameras))

    @staticmethod
    def prepare(clips: Sequence[np.ndarray]) -> Tensor:
        return stack_views(clips, VIEW_SIZE)

    def forward(self, views: Tensor) -> Tensor:
        """Map uint8 (batch, cameras, 64, 64, 3) to (batch, size)."""
        # numpy converts bytes several times faster than torch, and batch norm makes the scale moot.
        centred = [np.subtract(view.numpy(), 128, dtype=np.float32) for view in views.unbind(dim=1)]
        images = [torch.from_numpy(view).permute(0, 3, 1, 2) for view in centred]
        return torch.cat([tower(image) for tower, image in zip(self.towers, images, strict=True)], dim=1)


class _Keypoints(nn.Module):
    """Where each channel responds (a spatial softmax). Positions carry over to new scenes; activations memorise."""

    grid: Tensor

    def __init__(self, side: int) -> None:
        super().__init__()
        axis = torch.linspace(-3, 3, side)
        self.register_buffer("grid", torch.cartesian_prod(axis, axis), persistent=False)

    def forward(self, maps: Tensor) -> Tensor:
        return (self.grid.T @ maps.permute(0, 2, 3, 1).flatten(1, 2).softmax(dim=1)).flatten(1)


def _tower(width: int, channels: int = 16) -> nn.Sequential:
    return nn.Sequential(
        nn.Conv2d(3, channels, 4, stride=4, bias=False),
        nn.BatchNorm2d(channels),
        nn.ReLU(inplace=True),
        nn.Conv2d(channels, channels, 3, padding=1, bias=False),
        nn.BatchNorm2d(channels),
        _Keypoints(VIEW_SIZE // 4),
        nn.Linear(2 * channels, width),
    )
