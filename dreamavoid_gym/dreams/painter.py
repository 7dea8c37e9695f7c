"""From a few numbers a camera to its image."""

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import conv2d, interpolate

from dreamavoid_gym.networks import VIEW_SIZE, mlp

_KNOTS, _PATCH, _CHANNELS = 5, 4, 48
_SIDE = VIEW_SIZE // _PATCH
_PATCH_ROW = np.dtype((np.void, 3 * _PATCH))  # Moved as one item, not byte by byte.
_DRAWN_AT_ONCE = 16  # More leave a CPU's cache.


def to_unit(pixels: Tensor) -> Tensor:
    return pixels / 127.5 - 1


def to_bytes(pixels: Tensor) -> np.ndarray:
    """It overwrites `pixels`. A NaN raises FloatingPointError: as a byte it would pass for a picture."""
    torch.add(pixels.new_tensor(128), pixels, alpha=127.5, out=pixels)
    with np.errstate(invalid="raise"):
        return pixels.clamp_(0, 255).cpu().numpy().astype(np.uint8)


class _Pointwise(nn.Linear):
    def forward(self, maps: Tensor) -> Tensor:
        """As a convolution, it takes little over half the time on a CPU."""
        return conv2d(maps.permute(0, 3, 1, 2), self.weight[:, :, None, None], self.bias).permute(0, 2, 3, 1)


class Painter(nn.Module):
    """The numbers set a coarse map, which is stretched over the image and read patch by patch.

    An edge is where a stretched channel crosses zero, so it stays sharp and glides as the numbers change.
    """

    stretch: Tensor

    def __init__(self, cameras: int, code_size: int, width: int = 192) -> None:
        super().__init__()
        self.maps = nn.ModuleList(mlp(code_size, 192, width, _KNOTS**2 * _CHANNELS) for _ in range(cameras))
        self.backdrops = nn.Parameter(0.1 * torch.randn(cameras, _SIDE**2, _CHANNELS))
        self.patches = nn.ModuleList(
            nn.Sequential(
                nn.ReLU(inplace=True), _Pointwise(_CHANNELS, 64), nn.ReLU(inplace=True), _Pointwise(64, 3 * _PATCH**2)
            )
            for _ in range(cameras)
        )
        stretched = interpolate(torch.eye(_KNOTS)[None], _SIDE, mode="linear", align_corners=True)
        self.register_buffer("stretch", 2 * stretched[0].T.contiguous(), persistent=False)

    def forward(self, codes: Tensor) -> Tensor:
        """Map (batch, cameras, code_size) to (batch, cameras, 64, 64, 3), from −1 to 1."""
        views = [
            self._paint(camera, to_map(codes[:, camera])).transpose(2, 3) for camera, to_map in enumerate(self.maps)
        ]
        return torch.stack(views, dim=1).view(*codes.shape[:2], VIEW_SIZE, VIEW_SIZE, 3)

    @torch.no_grad()
    def draw(self, codes: Tensor) -> np.ndarray:
        """Return the same as uint8, more quickly: no more than a few pictures are ever held as floats."""
        views = np.empty((len(self.maps), len(codes), _SIDE, _PATCH, _SIDE), _PATCH_ROW)
        for camera, to_map in enumerate(self.maps):
            knots = to_map(codes[:, camera])
            for start in range(0, len(codes), _DRAWN_AT_ONCE):
                some = slice(start, start + _DRAWN_AT_ONCE)
                views[camera, some] = to_bytes(self._paint(camera, knots[some])).view(_PATCH_ROW)[..., 0].swapaxes(2, 3)
        return views.view(np.uint8).reshape(-1, len(codes), VIEW_SIZE, VIEW_SIZE, 3).swapaxes(0, 1)

    def _paint(self, camera: int, knots: Tensor) -> Tensor:
        """Return (batch, patches down, patches across, a patch's rows, a row's colours)."""
        widened = self.stretch @ knots.view(-1, _KNOTS, _CHANNELS)
        stretched = (self.stretch @ widened.view(len(knots), _KNOTS, -1)).view(len(knots), -1, _CHANNELS)
        stretched += self.backdrops[camera]
        # As many small images, because torch picks a slower convolution for fewer than 16.
        patches = self.patches[camera](stretched.view(-1, 1, 4 * _SIDE, _CHANNELS))
        return patches.reshape(-1, _SIDE, _SIDE, _PATCH, 3 * _PATCH)
