"""Users' sheets with a row for each episode: which recording a row means, and outcomes."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from pathlib import Path

from dreamavoid_gym.data.annotation.store import Outcome
from dreamavoid_gym.data.dataset import Recording
from dreamavoid_gym.data.progress.curve import FROM_FILE
from dreamavoid_gym.errors import DreamAvoidError
from dreamavoid_gym.reporting.sheet import Row, quoted, read_sheet
from dreamavoid_gym.reporting.trials import read_outcome

EPISODE_COLUMNS = ("episode", "episode_index", "episode index", "episode_id", "episode id")
_NUMBERED = re.compile(r"(?:(?:episode|demo|ep)[ _-]?)?\+?(\d{1,20})(?:[.,]0{1,2})?", re.ASCII)
_EXPONENT = re.compile(r"\d(?:\.\d*)?[eE][+-]\d{1,2}", re.ASCII)


class Episodes:
    """Finds a recording by its name, its file's name, or its number."""

    def __init__(self, recordings: Sequence[Recording]) -> None:
        self.recordings = recordings
        self._named = {recording.name.casefold(): row for row, recording in enumerate(recordings)}
        self._others: dict[str, set[int]] = defaultdict(set)
        for row, recording in enumerate(recordings):
            for key in (recording.path.name, recording.path.stem, str(recording.index)):
                self._others[key.casefold()].add(row)

    def row(self, text: str) -> int:
        """Raise ValueError unless `text` means exactly one."""
        key = text.casefold().removeprefix("'")
        if key in self._named:
            return self._named[key]
        number = _NUMBERED.fullmatch(key)
        rows = sorted(self._others.get(key) or self._others.get(str(int(number[1])) if number else "") or ())
        if len(rows) > 1:
            first, second = (self.recordings[row].name for row in rows[:2])
            raise ValueError(f"episode {quoted(text)} could be {first} or {second}. Write one of those names.")
        if not rows:
            example = self.recordings[0]
            raise ValueError(
                f"the dataset has no episode {quoted(text)}. "
                f"Write a number such as {example.index}, or a name such as {example.name}."
            )
        return rows[0]

    def of(self, line: Row) -> int:
        try:
            return self.row(next(line.cells[name] for name in EPISODE_COLUMNS if name in line.cells))
        except ValueError as error:
            raise line.error(str(error)) from None


def read_episode_sheet(path: Path, columns: Collection[str]) -> tuple[Row, Iterator[Row]]:
    """Return the header and the rows of a sheet that has one of `EPISODE_COLUMNS`."""
    errors = []
    for name in EPISODE_COLUMNS:
        lines = read_sheet(path, (name,), columns)
        try:
            return next(lines), map(_without_exponents, lines)
        except DreamAvoidError as error:
            errors.append(error)
    raise errors[0]


def _without_exponents(line: Row) -> Row:
    """`np.savetxt` writes 40 as 4.000000000000000000e+01."""
    plain = {name: f"{float(cell):.15g}" for name, cell in line.cells.items() if _EXPONENT.fullmatch(cell)}
    return line._replace(cells=line.cells | plain)


def read_outcomes(path: Path, recordings: Sequence[Recording]) -> dict[int, Outcome]:
    header, lines = read_episode_sheet(path, ("success",))
    if "success" not in header.cells:
        raise header.error("the columns must be episode,success.")
    episodes, outcomes, first_lines = Episodes(recordings), {}, dict[int, int]()
    for line in lines:
        row = episodes.of(line)
        if first_lines.setdefault(row, line.line) != line.line:
            raise line.error(f"{recordings[row].name} is already on line {first_lines[row]}. Keep one row for it.")
        outcomes[row] = Outcome(read_outcome(line), FROM_FILE + path.name)
    if not outcomes:
        raise DreamAvoidError(f"{path} has a header but no episodes.")
    return outcomes
