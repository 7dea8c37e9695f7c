"""The statistics by which LeRobot's policies normalise their inputs."""

from typing import Any

import numpy as np

Statistics = dict[str, Any]

_QUANTILES = {"q01": 0.01, "q10": 0.1, "q50": 0.5, "q90": 0.9, "q99": 0.99}
_LEVELS = np.arange(256) / 255
_SAMPLED_SIDE = 64


def of_numbers(rows: np.ndarray) -> Statistics:
    rows = rows.reshape(len(rows), -1).astype(float)
    figures = {"min": rows.min(0), "max": rows.max(0), "mean": rows.mean(0), "std": rows.std(0)}
    figures |= zip(_QUANTILES, np.quantile(rows, list(_QUANTILES.values()), axis=0), strict=True)
    return {key: value.tolist() for key, value in figures.items()} | {"count": [len(rows)]}


def histogram(image: np.ndarray) -> np.ndarray:
    """Return (3, 256) counts over a grid of pixels. They add up over frames and episodes."""
    stride = max(min(image.shape[:2]) // _SAMPLED_SIDE, 1)
    return np.bincount((image[::stride, ::stride] + np.arange(3) * 256).ravel(), minlength=3 * 256).reshape(3, 256)


def of_images(counts: np.ndarray, frames: int) -> Statistics:
    """Each figure has shape (3, 1, 1), on a scale of 0 to 1."""
    shares = counts / counts.sum(1, keepdims=True)
    mean, seen = shares @ _LEVELS, np.where(counts, _LEVELS, np.nan)
    spread = np.sqrt((shares * (_LEVELS - mean[:, None]) ** 2).sum(1))
    figures = {"min": np.nanmin(seen, 1), "max": np.nanmax(seen, 1), "mean": mean, "std": spread}
    figures |= {key: _LEVELS[(shares.cumsum(1) >= share).argmax(1)] for key, share in _QUANTILES.items()}
    return {key: value.reshape(3, 1, 1).tolist() for key, value in figures.items()} | {"count": [frames]}
