"""From a few numbers a camera to its image."""

import torch
from torch import Tensor, nn
from torch.nn.functional import conv2d, interpolate

from dreamavoid_gym.networks import VIEW_SIZE, mlp

_KNOTS, _PATCH, _CHANNELS = 5, 4, 48
_SIDE = VIEW_SIZE // _PATCH


def to_unit(pixels: Tensor) -> Tensor:
    return pixels / 127.5 - 1


def to_bytes(pixels: Tensor) -> Tensor:
    return pixels.mul(127.5).add_(128).clamp_(0, 255).byte()


class _Pointwise(nn.Linear):
    def forward(self, maps: Tensor) -> Tensor:
        """As a convolution, it takes little over half the time on a CPU."""
        return conv2d(maps.permute(0, 3, 1, 2), self.weight[:, :, None, None], self.bias).permute(0, 2, 3, 1)


class Painter(nn.Module):
    """The numbers set a coarse map, which is stretched over the image and read patch by patch.

    An edge is where a stretched channel crosses zero, so it stays sharp and glides as the numbers change.
    """

    stretch: Tensor

    def __init__(self, cameras: int, code_size: int) -> None:
        super().__init__()
        self.maps = nn.ModuleList(mlp(code_size, 192, 192, _KNOTS**2 * _CHANNELS) for _ in range(cameras))
        self.backdrops = nn.Parameter(0.1 * torch.randn(cameras, _SIDE**2, _CHANNELS))
        self.patches = nn.ModuleList(
            nn.Sequential(
                nn.ReLU(inplace=True), _Pointwise(_CHANNELS, 64), nn.ReLU(inplace=True), _Pointwise(64, 3 * _PATCH**2)
            )
            for _ in range(cameras)
        )
        knots = torch.eye(_KNOTS**2).reshape(1, -1, _KNOTS, _KNOTS)
        stretched = interpolate(knots, _SIDE, mode="bilinear", align_corners=True)
        self.register_buffer("stretch", 4 * stretched[0].flatten(1).T.contiguous(), persistent=False)

    def forward(self, codes: Tensor) -> Tensor:
        """Map (batch, cameras, code_size) to (batch, cameras, 64, 64, 3), from −1 to 1."""
        views = []
        for code, to_map, backdrop, read in zip(codes.unbind(1), self.maps, self.backdrops, self.patches, strict=True):
            knots = to_map(code).unflatten(1, (-1, _CHANNELS))
            stretched = torch.baddbmm(backdrop, self.stretch.expand(len(code), -1, -1), knots)
            patches = read(stretched.view(-1, _SIDE, _SIDE, _CHANNELS))
            views.append(patches.unflatten(3, (_PATCH, -1)).transpose(2, 3))
        return torch.stack(views, dim=1).view(*codes.shape[:2], VIEW_SIZE, VIEW_SIZE, 3)
