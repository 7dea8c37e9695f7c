"""Trials files: a row for each episode (`task,method,success`) or for each task (`task,method,successes,trials`)."""

import re
import unicodedata
from collections import defaultdict
from pathlib import Path

from dreamavoid_gym.errors import DreamAvoidError
from dreamavoid_gym.evaluation.names import MAX_NAME_LENGTH
from dreamavoid_gym.methods import PRESETS
from dreamavoid_gym.reporting.sheet import Row, quoted, read_sheet
from dreamavoid_gym.reporting.tally import Tallies, Tally, Task

_OUTCOMES = {
    **dict.fromkeys(("1", "true", "t", "yes", "y", "success", "pass"), True),
    **dict.fromkeys(("0", "false", "f", "no", "n", "failure", "fail"), False),
}
_TOTALS = {"total", "totals", "grand total", "subtotal", "sum", "all", "all tasks", "overall", "average", "mean"}
# Spreadsheets write 40 as 40.0 or 40,00. Three zeros are left out: 1.000 may be one or a thousand.
_WHOLE_NUMBER = re.compile(r"\+?([0-9]{1,20})(?:[.,](?:0{1,2}|0{4,}))?")
_DECIMAL_ZEROS = re.compile(r"(?<=^[01])[.,]0+$")
_CONTROL = re.compile(r"[\x00-\x1f\x7f]")


def read_trials(path: Path) -> Tallies:
    """Count the trials in a file, refusing any row that could be read in two ways."""
    rows = read_sheet(path, ("task", "method"), ("benchmark", "seed", "success", "successes", "trials"))
    per_episode = _has_a_row_per_episode(next(rows))
    tallies: Tallies = defaultdict(lambda: defaultdict(Tally))
    spellings: dict[tuple[str, str], str] = {}
    first_lines: dict[tuple[Task, str, int | None], int] = {}
    totals: list[tuple[Row, str]] = []
    for row in rows:
        benchmark = _name(row, "benchmark", spellings) if "benchmark" in row.cells else None
        task, method = Task(benchmark, _name(row, "task", spellings)), _name(row, "method", spellings)
        seed = read_whole_number(row, "seed") if row.cells.get("seed") else None
        if seed is not None or not per_episode:  # Episodes without seeds rightly look alike.
            first = first_lines.setdefault((task, method, seed), row.line)
            if first != row.line:
                raise _repeated(row, first, seed)
        tally = tallies[method][task]
        if per_episode:
            tally.add_episode(read_outcome(row), seed)
        else:
            _add_counts(tally, row)
            if task.name.casefold() in _TOTALS:
                totals.append((row, method))
    for row, method in totals:
        if any(task.name.casefold() not in _TOTALS for task in tallies[method]):
            raise row.bad_cell("task", "A row of totals would count its trials twice: delete it, or rename the task.")
    if not tallies:
        raise DreamAvoidError(f"{path} has a header but no trials.")
    return {method: dict(tasks) for method, tasks in tallies.items()}


def _has_a_row_per_episode(header: Row) -> bool:
    found = [name for name in ("success", "successes", "trials") if name in header.cells]
    if found not in (["success"], ["successes", "trials"]):
        raise header.error(
            "the columns must be task,method,success (a row for each episode) or task,method,successes,trials "
            f"(counts), but the header has {','.join(['task', 'method', *found])}. Add, rename or remove a column."
        )
    return found == ["success"]


def _name(row: Row, column: str, spellings: dict[tuple[str, str], str]) -> str:
    """Return the first spelling met of this name, so that `cup`, `Cup` and `cup.` are one task."""
    name = row.cells[column]
    if known := spellings.get((column, name)):
        return known
    if len(name) > MAX_NAME_LENGTH:
        raise row.bad_cell(column, f"Shorten it to {MAX_NAME_LENGTH} characters.")
    if not name:
        raise row.bad_cell(column, f"Name the {column} on every row, and delete rows that are not trials.")
    if _CONTROL.search(name):  # Unseen, it would split one task in two.
        raise row.bad_cell(column, "Remove the control character or colour code from it.")
    key = unicodedata.normalize("NFKC", name).casefold().removesuffix(".")
    # A preset keeps its own spelling, which scripts use as a JSON key.
    preset = column == "method" and key in PRESETS
    spellings[column, name] = spellings.setdefault((f"{column} key", key), key if preset else name)
    return spellings[column, name]


def read_outcome(row: Row) -> bool:
    word = _DECIMAL_ZEROS.sub("", row.cells["success"]).casefold()
    if word not in _OUTCOMES:
        raise row.bad_cell("success", "Write 1 or 0 (or yes/no, true/false); delete the row if it has no outcome.")
    return _OUTCOMES[word]


def read_whole_number(row: Row, column: str) -> int:
    match = _WHOLE_NUMBER.fullmatch(row.cells[column])
    if not match:
        raise row.bad_cell(column, "Write a whole number from 0 up, in digits only, such as 40 or 1200.")
    return int(match[1])


def _add_counts(tally: Tally, row: Row) -> None:
    successes, trials = read_whole_number(row, "successes"), read_whole_number(row, "trials")
    if successes > trials:
        raise row.bad_cell("successes", f"That is more than its {trials} trials. Give a count, not a percentage.")
    tally.successes += successes
    tally.trials += trials


def _repeated(row: Row, first: int, seed: int | None) -> DreamAvoidError:
    what = f"task {quoted(row.cells['task'])}, method {quoted(row.cells['method'])}"
    what += "" if seed is None else f", seed {seed}"
    return row.error(
        f"{what} is already on line {first}. Keep one row for it, "
        "or tell two tasks of the same name apart in a benchmark column."
    )
