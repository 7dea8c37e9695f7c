"""What a search for recordings is told, and what it finds: recordings, problems and notes."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import TypeVar

from dreamavoid_gym.data.readers.damage import DatasetError, blaming
from dreamavoid_gym.data.readers.recording import Recording
from dreamavoid_gym.errors import DreamAvoidError
from dreamavoid_gym.reporting.cells import plain

T = TypeVar("T")


@dataclass(frozen=True)
class Hints:
    """What the user knows and the files may not say."""

    fps: float | None = None
    robot: str | None = None
    cameras: Sequence[str] | None = None
    swap_colours: bool = False

    def __post_init__(self) -> None:
        if self.fps is not None and not 0 < self.fps < float("inf"):
            raise DatasetError(f"--fps must be above 0, not {self.fps}.")

    def chosen(self, cameras: Mapping[str, T], where: str | Path) -> dict[str, T]:
        if missing := [name for name in self.cameras or () if name not in cameras]:
            raise DatasetError(f"{where}: has no camera {missing[0]!r}, only {list(cameras)}.")
        return {name: camera for name, camera in cameras.items() if self.cameras is None or name in self.cameras}


@dataclass
class Findings:
    hints: Hints
    recordings: list[Recording] = field(default_factory=list)
    problems: list[str] = field(default_factory=list)
    notes: dict[str, None] = field(default_factory=dict)  # What was assumed or left unread; an ordered set.

    def note(self, text: str) -> None:
        self.notes[plain(text)] = None

    def rate(self, stated: float | None, usual: float, kind: str) -> float:
        if self.hints.fps is None and stated is None:
            self.note(f"{kind} files do not give their frame rate, so it is taken to be {usual:g}. --fps sets it.")
        return self.hints.fps or (usual if stated is None else float(stated))

    @contextmanager
    def attempt(self, where: str | Path) -> Iterator[None]:
        """Keep a failure as a problem, so that one bad episode does not hide the next."""
        try:
            with blaming(where):
                yield
        except DreamAvoidError as error:
            self.problems.append(str(error))
