"""A private, seeded source of noise, even for code that only knows the global generators."""

import copy
import random
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
import torch
from torch import Tensor


class NoiseStream:
    """Gives the numbers that the global generators would after being seeded with `seed`, without touching them.

    With no seed it is the global generators, so a wrapped policy draws what the bare one would.
    """

    def __init__(self, seed: int | None) -> None:
        self._seed = seed
        self.generator = None if seed is None else torch.Generator().manual_seed(seed)
        self._globals: tuple[Any, ...] | None = None

    def normal(self, *shape: int) -> Tensor:
        return torch.randn(shape, generator=self.generator)

    def integer(self) -> int:
        """Return a seed for another generator."""
        return int(torch.randint(2**62, (), generator=self.generator))

    @contextmanager
    def as_globals(self) -> Iterator[None]:
        """Stand in for torch's, numpy's and Python's global generators while a user's function runs."""
        if self._seed is None:
            yield
            return
        outer = _get_globals()
        if self._globals is None:
            torch.manual_seed(self._seed)
            np.random.seed(self._seed % 2**32)
            random.seed(self._seed)
        else:
            _set_globals(self._globals)
        try:
            yield
        finally:
            self._globals = _get_globals()
            _set_globals(outer)

    def fork(self) -> "NoiseStream":
        """Return a stream that will give the same numbers as this one."""
        twin = copy.copy(self)
        if self.generator is not None:
            twin.generator = torch.Generator().set_state(self.generator.get_state())
        return twin


def _get_globals() -> tuple[Any, ...]:
    cuda = torch.cuda.get_rng_state_all() if torch.cuda.is_initialized() else []
    return torch.get_rng_state(), cuda, np.random.get_state(), random.getstate()


def _set_globals(states: tuple[Any, ...]) -> None:
    torch.set_rng_state(states[0])
    torch.cuda.set_rng_state_all(states[1])
    np.random.set_state(states[2])
    random.setstate(states[3])
