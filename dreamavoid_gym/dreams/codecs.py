"""Frames as tokens, and back. Both map uint8 (batch, cameras, size, size, 3) to (batch, tokens, channels)."""

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import pixel_shuffle, pixel_unshuffle

from dreamavoid_gym.dreams.painter import Painter, to_bytes, to_unit
from dreamavoid_gym.dreams.sizes import from_diffusers
from dreamavoid_gym.dreams.tiles import grid_side, tile
from dreamavoid_gym.networks import ViewsCNN

_CODE_SIZE = 16
_SHRINK, _LATENT_CHANNELS = 8, 4  # Of diffusers' AutoencoderTiny.
_DECODED_AT_ONCE = 24


class SceneCodec(nn.Module):
    """One token a frame, with 16 numbers for each tile. It suits a rig where few things move, and trains on a CPU."""

    tokens = 1

    def __init__(self, cameras: int) -> None:
        super().__init__()
        self.channels = cameras * _CODE_SIZE
        self.vision = ViewsCNN(cameras, _CODE_SIZE)
        self.norm = nn.BatchNorm1d(self.channels, affine=False, momentum=0.01)
        self.painter = Painter(cameras, _CODE_SIZE)

    def encode(self, views: Tensor) -> Tensor:
        return self.norm(self.vision(views))[:, None]

    def decode(self, latents: Tensor) -> Tensor:
        """Return views from −1 to 1."""
        return self.painter(latents.reshape(len(latents), -1, _CODE_SIZE))

    def draw(self, latents: Tensor) -> np.ndarray:
        """Return them as uint8."""
        return self.painter.draw(latents.reshape(len(latents), -1, _CODE_SIZE))


class PatchCodec(nn.Module):
    """A convolutional autoencoder over the tiled picture, with a token for each patch."""

    def __init__(self, cameras: int, view_size: int, patch: int) -> None:
        super().__init__()
        self._cameras, self._side, self._fold = cameras, grid_side(cameras), patch // _SHRINK
        self._across = self._side * view_size // patch
        self.tokens, self.channels = self._across**2, _LATENT_CHANNELS * self._fold**2
        self.autoencoder = from_diffusers().AutoencoderTiny(latent_channels=_LATENT_CHANNELS)
        self.norm = nn.BatchNorm2d(_LATENT_CHANNELS, affine=False, momentum=0.01)

    def encode(self, views: Tensor) -> Tensor:
        pictures = torch.from_numpy(tile(views.numpy())).to(self.autoencoder.device)
        latents = self.norm(self.autoencoder.encode(to_unit(pictures).permute(0, 3, 1, 2)).latents)
        return pixel_unshuffle(latents, self._fold).flatten(2).mT

    def decode(self, latents: Tensor) -> Tensor:
        maps = pixel_shuffle(latents.mT.unflatten(2, (self._across, -1)), self._fold)
        pictures = self.autoencoder.decode(maps).sample.unflatten(3, (self._side, -1)).unflatten(2, (self._side, -1))
        return pictures.permute(0, 2, 4, 3, 5, 1).flatten(1, 2)[:, : self._cameras]

    def draw(self, latents: Tensor) -> np.ndarray:
        return np.concatenate([to_bytes(self.decode(some)) for some in latents.split(_DECODED_AT_ONCE)])
