"""The largest episode that is read. A header that claims more is refused before any memory is set aside for it."""

import math
from collections.abc import Sequence

MOST_STEPS = 1_000_000
MOST_NUMBERS = 100_000_000  # In one array that is read whole, such as the states.
MOST_PIXELS = 4096 * 4096
FPS_RANGE = (0.01, 10_000)


def check_size(name: str, shape: Sequence[int], most: int = MOST_NUMBERS) -> None:
    """Raise ValueError, for the caller to name the file."""
    if math.prod(shape) > most:
        raise ValueError(f"{name} claims the shape {tuple(shape)}, which is over the limit of {most:,} values")
