"""What a dream is: the present frame and twelve more, one for each strided action."""

import math
from collections.abc import Sequence
from typing import Protocol

import numpy as np

FRAMES = 13
EVERY_FRAME = range(FRAMES)


class WorldModel(Protocol):
    def dream(
        self, images: Sequence[np.ndarray], states: np.ndarray, chunks: np.ndarray, frames: Sequence[int] = EVERY_FRAME
    ) -> list[np.ndarray]:
        """Return, for each camera, uint8 (chunks, frames, height, width, 3) in the model's own image size.

        `images` has one (chunks or 1, height, width, 3) array per camera, and `states` as many rows. Frame 0 is the
        present as the model draws it. A chunk's dream does not depend on the others in its batch.
        """
        ...


def by_camera(views: np.ndarray, chunks: int) -> list[np.ndarray]:
    """Map (chunks · frames, cameras, height, width, 3) to what `WorldModel.dream` returns."""
    return [clip.reshape(chunks, -1, *clip.shape[1:]) for clip in views.swapaxes(0, 1)]


def stride_for(replan: int) -> int:
    """Return the steps between two frames, so that a dream covers all of the chunk that will run."""
    return math.ceil(replan / (FRAMES - 1))


def frame_offsets(replan: int) -> np.ndarray:
    """Return each frame's steps after the decision. The last ones repeat if the chunk is short."""
    return np.minimum(np.arange(FRAMES) * stride_for(replan), replan)


def frames_at(offsets: np.ndarray, replan: int) -> list[int]:
    """Return the first frame at or after each of `offsets`."""
    return np.searchsorted(frame_offsets(replan), offsets).tolist()
