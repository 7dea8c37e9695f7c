"""The one stopwatch. The sides take turns, so that a busy machine slows them alike."""

import time
from collections.abc import Callable, Iterable
from typing import Any

import numpy as np


def median_ms(inputs: Iterable[Any], *sides: Callable[[Any], object]) -> list[float]:
    def timed(side: Callable[[Any], object], value: Any) -> float:
        started = time.perf_counter()
        side(value)
        return time.perf_counter() - started

    return (1000 * np.median([[timed(side, value) for side in sides] for value in inputs], axis=0)).tolist()
