"""The trials that were begun but do not count. The report leaves them out, so they are kept beside it."""

from pathlib import Path
from typing import Any

from dreamavoid_gym.errors import DreamAvoidError
from dreamavoid_gym.evaluation.record import read_record, write_record

VOIDS_FILE = "voided.json"


def voided(run: Path) -> list[dict[str, Any]]:
    trials = read_record(run / VOIDS_FILE).get("trials", [])
    if not (isinstance(trials, list) and all(isinstance(each, dict) and _names_a_method(each) for each in trials)):
        raise DreamAvoidError(f'{run / VOIDS_FILE} must list "trials", each with its "method". Mend it to resume.')
    return trials


def add_void(run: Path, task: str, method: str, seed: int, reason: str) -> None:
    void = {"task": task, "method": method, "seed": seed, "reason": reason}
    write_record(run / VOIDS_FILE, {"trials": [*voided(run), void]})


def _names_a_method(trial: dict[str, Any]) -> bool:
    return isinstance(trial.get("method"), str)
