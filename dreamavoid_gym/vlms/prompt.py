"""What a model is shown, and the one question that every model can answer."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Protocol

import numpy as np

MODEL_LABELLED = "model-labelled"


@dataclass(frozen=True)
class Clip:
    frames: Iterable[np.ndarray]  # uint8 RGB, all of one even size.
    fps: float


Part = str | np.ndarray | Clip  # An array is one picture.


class Vlm(Protocol):
    name: str

    def affirms(self, parts: Sequence[Part]) -> bool:
        """Answer the yes-or-no question with which `parts` end."""
