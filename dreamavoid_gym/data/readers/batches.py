"""What keeps a stream of images quick: a thread that decodes ahead, into memory that is used again."""

import math
import weakref
from collections import deque
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from functools import lru_cache
from itertools import islice

import numpy as np

_SPARE_BYTES = 128 * 2**20  # For each of the last two sizes.


class OneAhead:
    """The results of jobs that a thread runs in order, starting at once and staying one job ahead of the reader."""

    def __init__(self, thread: ThreadPoolExecutor, jobs: Iterable[Callable[[], np.ndarray]]) -> None:
        self._waiting = map(thread.submit, jobs)
        self._running = deque(islice(self._waiting, 1))

    def take(self) -> np.ndarray:
        self._running.extend(islice(self._waiting, 1))
        return self._running.popleft().result()


def blank(*shape: int) -> np.ndarray:
    """Return an unfilled uint8 array, in the memory of one that nobody refers to any more, if there is one.

    The system clears fresh memory, which takes longer than converting a frame's colours.
    """
    spares = _spares(size := math.prod(shape))
    try:
        memory = spares.pop()
    except IndexError:
        memory = np.empty(size, np.uint8)
    lent = np.frombuffer(memory.data, np.uint8)  # Its views keep it alive; those of a slice would keep only `memory`.
    weakref.finalize(lent, spares.append, memory)
    return lent.reshape(shape)


def copy_image(image: np.ndarray, into: np.ndarray) -> None:
    if image.flags.c_contiguous:
        into[...] = image
    else:  # NumPy would copy a turned image three bytes to a loop.
        for colour in range(3):
            into[..., colour] = image[..., colour]


@lru_cache(maxsize=2)
def _spares(size: int) -> deque[np.ndarray]:
    return deque(maxlen=_SPARE_BYTES // size)
