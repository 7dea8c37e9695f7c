"""The error of a damaged recording."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from dreamavoid_gym.errors import DreamAvoidError
from dreamavoid_gym.reporting.cells import plain


class DatasetError(DreamAvoidError):
    """Something wrong with a recording. The message starts with its file and episode."""

    def __init__(self, message: str) -> None:
        super().__init__(plain(message))  # It may quote the file.


@contextmanager
def blaming(where: str | Path) -> Iterator[None]:
    """Turn whatever a file library raises on a damaged file into an error that names the file."""
    try:
        yield
    except (DreamAvoidError, ImportError):
        raise
    except Exception as error:
        raise DatasetError(f"{where}: cannot be read ({type(error).__name__}: {error!s:.300}).") from error
