"""How cameras and actions become DreamDojo's inputs. The export writes this down, and the server tells its clients."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from dreamavoid_gym.dreams.clip import FRAMES
from dreamavoid_gym.dreams.tiles import grid_side, resized, tile, untile
from dreamavoid_gym.errors import DreamAvoidError
from dreamavoid_gym.files import read_json

HEIGHT, WIDTH, ACTION_SIZE = 480, 640, 384
SLOT = slice(176, 190)  # The authors' `agilex` embodiment, inside the range that NVIDIA keeps free.
SLOT_SIZE = SLOT.stop - SLOT.start
MOST_PICTURES = 64  # In one reply, which keeps it under the wire's limit.
LAYOUT_FILE = Path("meta/dreamdojo.json")
_GROUP = 4  # Frames in one of its latents.


@dataclass(frozen=True)
class Layout:
    cameras: list[str]  # In the order of their tiles.
    action_dim: int
    stride: int
    prompt: str
    state_range: list[list[float]]  # The least and the greatest, each of the slot's size.
    action_range: list[list[float]]

    @classmethod
    def load(cls, dataset: Path) -> "Layout":
        if not (dataset / LAYOUT_FILE).is_file():
            raise DreamAvoidError(f"{dataset} has no {LAYOUT_FILE}. Name the export that the model was trained on.")
        return cls.of(read_json(dataset / LAYOUT_FILE, 1), dataset / LAYOUT_FILE)

    @classmethod
    def of(cls, entries: Any, origin: object) -> "Layout":
        try:
            layout = cls(**entries)
            ranges = np.array([layout.state_range, layout.action_range], float)
        except (TypeError, ValueError) as error:
            raise DreamAvoidError(f"{origin} gives no DreamDojo layout: {error}") from None
        if ranges.shape != (2, 2, SLOT_SIZE) or not np.isfinite(ranges).all():
            raise DreamAvoidError(f"{origin} must give each range as two lists of {SLOT_SIZE} finite numbers.")
        names = layout.cameras if isinstance(layout.cameras, list) else []
        if not (names and all(isinstance(name, str) for name in names) and len(set(names)) == len(names)):
            raise DreamAvoidError(f"{origin} must name each camera once, not {layout.cameras!r:.200}.")
        if not all(type(count) is int and count > 0 for count in (layout.action_dim, layout.stride)):
            raise DreamAvoidError(f"{origin} must give action_dim and stride as whole numbers from 1.")
        return layout

    def actions(self, before: np.ndarray, chunks: np.ndarray, states: np.ndarray) -> np.ndarray:
        """Return (batch, 12, 384), given the action and the state of one stride before each chunk.

        Every `stride`th action is scaled to its range, and each group of four loses the action before it.
        """
        steps = np.minimum(np.arange(FRAMES - 1) * self.stride, chunks.shape[1] - 1)
        scaled = _scaled(np.concatenate([before[:, None], chunks[:, steps]], axis=1), self.action_range)
        laid_out = np.zeros((len(chunks), FRAMES - 1, ACTION_SIZE), np.float32)
        laid_out[..., SLOT] = scaled[:, 1:] - scaled[:, :-1:_GROUP].repeat(_GROUP, axis=1)
        # DreamDojo's loader writes a sample's key through a view of this row, so the model always trained with it.
        laid_out[:, 0, :SLOT_SIZE] = _scaled(states, self.state_range)
        return laid_out


def to_slot(values: np.ndarray) -> np.ndarray:
    """Cut or pad the last axis to the slot's size."""
    padding = np.zeros((*values.shape[:-1], SLOT_SIZE), np.float32)
    return np.concatenate([values.astype(np.float32), padding], axis=-1)[..., :SLOT_SIZE]


def to_pictures(clips: Sequence[np.ndarray]) -> np.ndarray:
    """Tile one (frames, height, width, 3) clip per camera. They are stretched, since DreamDojo would crop to 4:3."""
    side = grid_side(len(clips))
    tiles = np.stack([resized(clip, HEIGHT // side, WIDTH // side) for clip in clips], axis=1)
    return resized(tile(tiles), HEIGHT, WIDTH)


def from_pictures(pictures: np.ndarray, sizes: Sequence[Sequence[int]]) -> list[np.ndarray]:
    side = grid_side(len(sizes))
    tiles = untile(resized(pictures, HEIGHT // side * side, WIDTH // side * side), len(sizes))
    return [resized(tiles[..., index, :, :, :], *size) for index, size in enumerate(sizes)]


def _scaled(values: np.ndarray, limits: list[list[float]]) -> np.ndarray:
    low, high = np.array(limits)
    return np.where(high > low, 2 * (to_slot(values) - low) / np.where(high > low, high - low, 1) - 1, 0)
