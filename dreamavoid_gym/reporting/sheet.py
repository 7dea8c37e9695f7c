"""The rows of a delimited text file, as people and spreadsheets save it."""

import csv
import io
from collections.abc import Collection, Iterator
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from dreamavoid_gym.errors import DreamAvoidError

MAX_BYTES = 32_000_000
HEADER_SEARCH_LINES = 50
DELIMITERS = ",;\t|"


class Row(NamedTuple):
    path: Path
    line: int
    cells: dict[str, str]  # By lower-case column name.

    def error(self, problem: str) -> DreamAvoidError:
        return _error(self.path, self.line, problem)

    def bad_cell(self, column: str, fix: str) -> DreamAvoidError:
        value = self.cells[column]
        return self.error(f"{column} is {quoted(value) if value else 'blank'}. {fix}")


def quoted(text: str) -> str:
    """Return users' text fit for a message: short, and with control characters spelled out."""
    return repr(text if len(text) <= 80 else text[:77] + "...")


def read_sheet(path: Path, required: Collection[str], optional: Collection[str]) -> Iterator[Row]:
    """Yield the header, then each row that is not empty. Rows hold only the columns asked for.

    The header is the first line that names every `required` column, which also settles the delimiter.
    """
    lines = io.StringIO(_read_text(path), newline=None)
    skipped, delimiter = _find_header(path, lines, required)
    lines.seek(0)
    records = _records(path, lines, skipped, delimiter)
    line, cells = next(records)
    header = _column_names(cells)
    columns = {name: header.index(name) for name in (*required, *optional) if name in header}
    for name in columns:
        if header.count(name) > 1:
            raise _error(path, line, f"two columns are called {name!r}. Rename or remove one.")
    yield Row(path, line, {name: name for name in columns})
    for line, cells in records:
        # Joined files repeat their header.
        if not any(cells) or (header[0] in cells[0].casefold() and _column_names(cells) == header):
            continue
        if extra := next(filter(None, cells[len(header) :]), None):
            fix = f"Name that column, or put quotes around values that contain {delimiter!r}."
            raise _error(path, line, f"{quoted(extra)} lies beyond the header's {len(header)} columns. {fix}")
        yield Row(path, line, {name: cells[at] if at < len(cells) else "" for name, at in columns.items()})


def _read_text(path: Path) -> str:
    try:
        with path.open("rb") as file:
            content = file.read(MAX_BYTES + 1)  # A pipe has no size to ask for.
    except OSError as error:
        raise DreamAvoidError(f"Cannot read {path}: {error.strerror}.") from error
    if len(content) > MAX_BYTES:
        raise DreamAvoidError(
            f"{path} is over the limit of {MAX_BYTES // 10**6} MB. Drop unused columns, or give counts for each task."
        )
    try:
        return content.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        problem = f"byte {error.object[error.start]:#04x} is not UTF-8 text. Save the file as 'CSV UTF-8'."
        raise _error(path, line, problem) from error


def _find_header(path: Path, lines: Iterator[str], required: Collection[str]) -> tuple[int, str]:
    """Return the number of lines above the header, and its delimiter."""
    first = ""
    for skipped, line in enumerate(islice(lines, HEADER_SEARCH_LINES)):
        for delimiter in DELIMITERS:
            if set(required) <= set(_column_names(line.split(delimiter))):
                return skipped, delimiter
        if not first and line.strip():
            first = f" Line {skipped + 1} is {quoted(line.strip())}."
    raise DreamAvoidError(
        f"{path} has no header with the columns {' and '.join(required)} in its first {HEADER_SEARCH_LINES} lines."
        f"{first} Add one, with commas, semicolons or tabs between the names."
    )


def _records(path: Path, lines: Iterator[str], skipped: int, delimiter: str) -> Iterator[tuple[int, list[str]]]:
    # Strict, because an unclosed quote would otherwise swallow the rows below it.
    reader = csv.reader(islice(lines, skipped, None), delimiter=delimiter, skipinitialspace=True, strict=True)
    line = skipped + 1
    try:
        for cells in reader:
            yield line, [" ".join(cell.split()) for cell in cells]
            line = skipped + reader.line_num + 1
    except csv.Error as error:
        raise _error(path, line, f"this row is not valid CSV ({error}). Check its quotes.") from error


def _column_names(cells: list[str]) -> list[str]:
    return [cell.strip(' \t\n\xa0\ufeff"').casefold() for cell in cells]


def _error(path: Path, line: int, problem: str) -> DreamAvoidError:
    return DreamAvoidError(f"{path}, line {line}: {problem}")
