"""Signs of life, by which a run tells a slow episode from one that hangs. Outside a worker process they do nothing."""

from collections.abc import Callable

listener: Callable[[bool], None] | None = None


def beat(long_wait: bool = False) -> None:
    """Say that work goes on; with `long_wait`, that what follows may take as long as loading a model or a scene."""
    if listener:
        listener(long_wait)
