"""How a run was made, as `run.json` records it."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path
from typing import Any

from dreamavoid_gym.errors import DreamAvoidError
from dreamavoid_gym.evaluation.record import read_record
from dreamavoid_gym.evaluation.results import SETTINGS_FILE
from dreamavoid_gym.reporting.table import MOST_TASKS
from dreamavoid_gym.reporting.tally import Tallies

_TASK = "task "
_TABLES = ("options", "simulator")
_MOST_DEPTH = 8
_LABELS = {"replan": "steps between replans", "success": "success rule"}


@dataclass(frozen=True)
class Provenance:
    """A trials file's is empty."""

    setups: dict[str, dict[str, Any]] = field(default_factory=dict)  # By task.
    shared: dict[str, str] = field(default_factory=dict)  # What holds for every task.
    own: dict[str, dict[str, str]] = field(default_factory=dict)  # The rest, by task.

    @classmethod
    def of(cls, run: Path, tallies: Tallies) -> "Provenance":
        record = read_record(run / SETTINGS_FILE)
        seeds = {seed for tasks in tallies.values() for tally in tasks.values() for seed in tally.outcomes}
        record.pop("seed", None)
        record["test seeds"] = f"{min(seeds)} to {max(seeds)}"
        setups = {key.removeprefix(_TASK): record.pop(key) for key in list(record) if key.startswith(_TASK)}
        for task, setup in setups.items():
            if not (isinstance(setup, dict) and all(isinstance(setup.get(key) or {}, dict) for key in _TABLES)):
                raise DreamAvoidError(f"{run / SETTINGS_FILE} has settings for {task!r} that no run writes.")
        facts = {task: dict(_facts(setup)) for task, setup in setups.items()}
        first = next(iter(facts.values()), {})
        shared = {key: value for key, value in first.items() if all(of.get(key) == value for of in facts.values())}
        own = {task: {key: of[key] for key in of if key not in shared} for task, of in facts.items()}
        listed = {task: entries for task, entries in islice(own.items(), MOST_TASKS) if entries}
        return cls(setups, shared | dict(_facts(record)), listed)

    @property
    def policies(self) -> list[str]:
        """Return each SPEC without its options."""
        return sorted({str(setup["policy"]).partition("?")[0] for setup in self.setups.values() if "policy" in setup})


def _facts(entry: Mapping[str, Any]) -> Iterator[tuple[str, str]]:
    for key, value in entry.items():
        if key == "simulator" and isinstance(value, dict):
            yield from ((_LABELS.get(name) or name, _words(inner)) for name, inner in value.items())
        elif value not in (None, {}) and not (key.startswith("checkpoint of ") and value == entry.get("checkpoint")):
            yield _LABELS.get(key, key), _words(value)


def _words(value: Any, depth: int = 0) -> str:
    if depth > _MOST_DEPTH:
        return "..."
    if isinstance(value, dict):
        return ", ".join(f"{key} {_words(inner, depth + 1)}" for key, inner in value.items())
    return "; ".join(_words(inner, depth + 1) for inner in value) if isinstance(value, list) else str(value)
