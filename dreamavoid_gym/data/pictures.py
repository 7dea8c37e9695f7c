"""A recording's cameras as one picture a moment, for a model or a person to look at."""

import math
from collections.abc import Iterator, Mapping, Sequence

import numpy as np
from PIL import Image, ImageOps

from dreamavoid_gym.data.dataset import Recording
from dreamavoid_gym.errors import DreamAvoidError

VIEW = 320  # Pixels along a view's longer side.
LONGEST_SECONDS = 300
_WIDEST_GAP_SECONDS = 0.5


def camera_order(cameras: Mapping[str, object]) -> list[str]:
    """Return the main views, then the wrists', as in the paper's grid."""
    return sorted(cameras, key=lambda name: (any(word in name.lower() for word in ("wrist", "hand")), name))


def tile(views: Mapping[str, np.ndarray], side: int = VIEW, columns: int | None = None) -> np.ndarray:
    """Return the views in a grid, row by row, with black where there is none. Its sizes are even."""
    images = [Image.fromarray(views[name]) for name in camera_order(views)]
    width, height = (max(round(size * side / max(images[0].size) / 2), 1) * 2 for size in images[0].size)
    columns = columns or math.ceil(math.sqrt(len(images)))
    grid = Image.new("RGB", (columns * width, math.ceil(len(images) / columns) * height))
    for at, image in enumerate(images):
        grid.paste(ImageOps.pad(image, (width, height)), (at % columns * width, at // columns * height))
    return np.asarray(grid)


def nearest_frames(recording: Recording, steps: Sequence[float] | np.ndarray) -> np.ndarray:
    """Return the nearest step with an image to each of `steps`."""
    kept = recording.frame_steps
    return kept[np.searchsorted((kept[1:] + kept[:-1]) / 2, steps)]


def check_watchable(recording: Recording) -> None:
    """Refuse a recording that a model could not place a one-second window in."""
    if not recording.cameras:
        raise DreamAvoidError(f"{recording.where} has no camera for a model to watch.")
    if (seconds := recording.length / recording.fps) > LONGEST_SECONDS:
        raise DreamAvoidError(f"{recording.where} lasts {seconds:.0f} s; a model is shown {LONGEST_SECONDS} at most.")
    gap = np.diff(recording.frame_steps, prepend=0, append=recording.length).max() / recording.fps
    if gap > _WIDEST_GAP_SECONDS:
        raise DreamAvoidError(
            f"{recording.where} has images up to {gap:.2f} s apart; a model needs one every {_WIDEST_GAP_SECONDS} s."
        )


def sampled_steps(recording: Recording, fps: float) -> np.ndarray:
    return nearest_frames(recording, np.arange(0, recording.length, recording.fps / fps))


def tiled(
    recording: Recording, steps: np.ndarray, side: int = VIEW, columns: int | None = None
) -> Iterator[np.ndarray]:
    """Yield the picture of each of `steps`, which may repeat but not fall, in one pass over the files."""
    distinct, counts = np.unique(steps, return_counts=True)
    for count, (_, clips) in zip(counts, recording.stream(distinct, batch=1), strict=True):
        yield from [tile({name: clip[0] for name, clip in clips.items()}, side, columns)] * count


def layout(recording: Recording) -> str:
    return f"Each picture is a grid of camera views; row by row they are: {', '.join(camera_order(recording.cameras))}."
