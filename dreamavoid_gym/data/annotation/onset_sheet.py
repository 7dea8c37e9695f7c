"""The rows of an onset spreadsheet, with times in frames or in seconds."""

import math
import sys
import unicodedata
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from dreamavoid_gym.data.annotation.clock import read_seconds
from dreamavoid_gym.data.annotation.episode_sheets import Episodes, read_episode_sheet
from dreamavoid_gym.data.dataset import Recording
from dreamavoid_gym.errors import DreamAvoidError
from dreamavoid_gym.reporting.sheet import Row
from dreamavoid_gym.reporting.trials import read_whole_number

_NAMES = {"onset": "onset", "t_crit": "onset", "contact": "contact", "t_contact": "contact"}
_UNITS = dict.fromkeys(("frame", "frames", "step"), "frames") | dict.fromkeys(
    ("s", "sec", "seconds", "time"), "seconds"
)
# From each spelling of a column to what it holds, and its unit.
TIME_COLUMNS = {name: (kind, "") for name, kind in _NAMES.items()} | {
    form.format(name, word): (kind, unit)
    for name, kind in _NAMES.items()
    for word, unit in _UNITS.items()
    for form in ("{}_{}", "{} {}", "{}-{}", "{} ({})", "{}({})", "{} [{}]", "{} time ({})")
}
_NEVER = ("", "-", "–", "—", "n/a", "na", "nan", "none", "null", "never", "inf")


@dataclass(frozen=True)
class Mark:
    place: str  # In the file.
    row: int  # Of the dataset.
    stage: str
    onset: float  # In frames; infinity if not given.
    contact: float


def sheet_marks(path: Path, recordings: Sequence[Recording]) -> list[Mark]:
    header, rest = read_episode_sheet(path, ("stage", "fps", *TIME_COLUMNS))
    found = [name for name in header.cells if name in TIME_COLUMNS]
    columns = {TIME_COLUMNS[name][0]: name for name in found}
    if not found or len(columns) < len(found):
        raise header.error(
            "give one onset column, one contact column, or both: onset_frame or onset_seconds, and contact_frame or "
            f"contact_seconds. Of such columns the header has {', '.join(found) or 'none'}."
        )
    print(f"{path}: reading the columns {', '.join(header.cells)}.", file=sys.stderr)
    episodes = Episodes(recordings)
    lines = [(line, episodes.of(line)) for line in rest]
    for name in found:
        _check_unit(path, name, [(line.cells[name], recordings[row]) for line, row in lines])
    return [
        Mark(
            f"line {line.line}",
            row,
            unicodedata.normalize("NFKC", line.cells.get("stage", "")).casefold().removesuffix("."),
            *(_frame(line, columns.get(kind), recordings[row].fps) for kind in ("onset", "contact")),
        )
        for line, row in lines
    ]


def _check_unit(path: Path, column: str, cells: Sequence[tuple[str, Recording]]) -> None:
    """A bare number under a bare name is a frame, unless all of them would also fit as seconds."""
    if TIME_COLUMNS[column][1]:
        return
    bare = [(text, recording) for text, recording in cells if text[:1].isdigit() and not _has_unit(text)]
    try:
        fit = all(read_seconds(text) <= recording.length / recording.fps for text, recording in bare)
    except ValueError:
        return  # `_frame` names the line.
    if bare and fit:
        raise DreamAvoidError(
            f"{path}: {column} could be in frames or in seconds. Rename it {column}_frame or {column}_seconds."
        )


def _has_unit(text: str) -> bool:
    return ":" in text or "s" in text.casefold()


def _frame(line: Row, column: str | None, fps: float) -> float:
    if column is None or line.cells[column].casefold() in _NEVER:
        return math.inf
    if TIME_COLUMNS[column][1] != "seconds" and not _has_unit(line.cells[column]):
        try:
            frame = read_whole_number(line, column)
        except DreamAvoidError:
            fix = f"Write a whole frame, such as 40 or 1200, or call the column {TIME_COLUMNS[column][0]}_seconds."
            raise line.bad_cell(column, fix) from None
        return frame * fps / _counted_at(line) if line.cells.get("fps") else frame
    try:
        return read_seconds(line.cells[column]) * fps
    except ValueError:
        raise line.bad_cell(column, "Write seconds, such as 2.5 or 00:02.5; leave it blank if not reached.") from None


def _counted_at(line: Row) -> float:
    with suppress(ValueError):
        if 0 < (rate := float(line.cells["fps"].replace(",", "."))) < math.inf:
            return rate
    raise line.bad_cell("fps", "Write the rate at which the frames were counted, such as 30, or leave it blank.")
