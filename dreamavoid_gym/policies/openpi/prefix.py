"""What either network keeps of an observation."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np


@dataclass(frozen=True)
class Prefix:
    state: np.ndarray  # Normalised and padded, as the output transforms expect it.
    observation: Any  # As much of it as the action expert reads.
    cache: Any  # Keys and values of the images and prompt, for a batch of one.
    layout: Callable[[int], tuple[Any, Any]]  # The attention mask and positions of that many candidates.
