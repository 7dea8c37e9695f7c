"""Several cameras as one picture, as in the paper: main and left above, right and black below."""

import math

import numpy as np
import torch
from torch.nn.functional import interpolate


def grid_side(cameras: int) -> int:
    return math.ceil(math.sqrt(cameras))


def tile(views: np.ndarray) -> np.ndarray:
    """Map (..., cameras, height, width, channels) to (..., side·height, side·width, channels), row by row."""
    *batch, cameras, height, width, channels = views.shape
    side = grid_side(cameras)
    padded = np.zeros((*batch, side * side, height, width, channels), views.dtype)
    padded[..., :cameras, :, :, :] = views
    rows = padded.reshape(*batch, side, side, height, width, channels).swapaxes(-4, -3)
    return rows.reshape(*batch, side * height, side * width, channels)


def untile(pictures: np.ndarray, cameras: int) -> np.ndarray:
    *batch, height, width, channels = pictures.shape
    side = grid_side(cameras)
    rows = pictures.reshape(*batch, side, height // side, side, width // side, channels).swapaxes(-4, -3)
    return rows.reshape(*batch, side * side, height // side, width // side, channels)[..., :cameras, :, :, :]


def resized(frames: np.ndarray, height: int, width: int) -> np.ndarray:
    """Stretch uint8 (..., any height, any width, 3)."""
    if frames.shape[-3:-1] == (height, width):
        return frames
    flat = torch.tensor(np.ascontiguousarray(frames)).reshape(-1, *frames.shape[-3:]).permute(0, 3, 1, 2)
    stretched = interpolate(flat, (height, width), mode="bilinear", antialias=True).permute(0, 2, 3, 1)
    return stretched.reshape(*frames.shape[:-3], height, width, 3).numpy()
