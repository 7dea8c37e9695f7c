"""A run folder: `run.json` for the settings, and one JSON file for each finished episode."""

import os
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path
from typing import Any

from dreamavoid_gym.errors import DreamAvoidError
from dreamavoid_gym.evaluation.names import MAX_NAME_LENGTH, file_name
from dreamavoid_gym.files import is_whole_json, read_json, write_json

RESULTS_FORMAT = 1
SETTINGS_FILE = "run.json"
FINISHED_FILE = ".finished"  # The last command got every episode that it asked for.
MENDING = "Delete its file and resume the run."


@dataclass(frozen=True)
class EpisodeResult:
    task: str
    method: str
    seed: int
    success: bool | None  # None when the episode crashed: that is neither a success nor a failure.
    error: str | None = None
    steps: int = 0
    interventions: int = 0
    intervention_seconds: float = 0.0  # Summed over the episode.
    fallbacks: int = 0  # Decisions where the trigger or evaluator failed and the base chunk ran.
    proposer: str | None = None  # The sampler that really drew the candidates.
    privileged: bool = False  # The method saw the simulator, so it is a yardstick and not a result.
    decisions: list[dict[str, Any]] = field(default_factory=list)

    @property
    def trouble(self) -> str | None:
        """Why it crashed, or first fell back to the base policy."""
        return self.error or next((each["fallback"] for each in self.decisions if each.get("fallback")), None)


_TYPES: dict[str, tuple[type, ...]] = {
    **dict.fromkeys(("task", "method"), (str,)),
    **dict.fromkeys(("seed", "steps", "interventions", "fallbacks"), (int,)),
    **dict.fromkeys(("error", "proposer"), (str, type(None))),
    "success": (bool, type(None)),
    "intervention_seconds": (float, int),
    "privileged": (bool,),
    "decisions": (list,),
}


def result_path(run: Path, task: str, method: str, seed: int) -> Path:
    return _folder(run, task, method) / f"{seed}.json"


@lru_cache(maxsize=1024)  # Making a path takes as long as reading a result.
def _folder(run: Path, task: str, method: str) -> Path:
    return run / _place(task, method)


@lru_cache(maxsize=1024)
def _place(task: str, method: str) -> str:
    if max(len(task), len(method)) > MAX_NAME_LENGTH:
        raise DreamAvoidError(f"{max(task, method, key=len)!r:.60} is a name of over {MAX_NAME_LENGTH} characters.")
    return f"episodes/{file_name(task)}/{file_name(method)}"


def save_result(run: Path, result: EpisodeResult) -> None:
    write_json(result_path(run, result.task, result.method, result.seed), vars(result), RESULTS_FORMAT, indent=None)


def load_result(path: Path) -> EpisodeResult:
    """People edit and copy these files, and "false" in quotes must not count as a success."""
    try:
        content = read_json(path, RESULTS_FORMAT)
        result = EpisodeResult(**content)
    except TypeError as error:
        raise DreamAvoidError(f"{path} is not an episode result: {error!s:.200}. {MENDING}") from error
    except DreamAvoidError as error:
        if is_whole_json(path):  # Of another release, for which it must be kept.
            raise
        raise DreamAvoidError(f"{error}. Repeat the run's command to make it again, or delete it.") from error
    for name, value in content.items():
        if (kind := type(value)) not in _TYPES[name] or (kind in (int, float) and not 0 <= value < 2**64):
            raise DreamAvoidError(f"{path} has {name} {value!r:.60}, which no run writes. {MENDING}")
    if not {dict}.issuperset(map(type, result.decisions)):
        raise DreamAvoidError(f"{path} has decisions, which no run writes. {MENDING}")
    if not str(path).endswith(place := f"{_place(result.task, result.method)}/{result.seed}.json"):
        raise DreamAvoidError(f"{path} holds the episode that belongs in {place}. Move it there, or delete it.")
    return result


def saved_result(path: Path) -> EpisodeResult | None:
    """Return None if the file is missing or was cut short, so that its episode runs again."""
    try:
        return load_result(path)
    except DreamAvoidError:
        if is_whole_json(path):
            raise
        return None


def load_results(run: Path) -> Iterator[EpisodeResult]:
    if not (run / SETTINGS_FILE).is_file():
        raise DreamAvoidError(f"{run} is not a run folder: it has no {SETTINGS_FILE}.")
    # A folder at a time, to hold few names. macOS leaves a hidden ._0.json beside each file that it copies.
    return (
        load_result(folder / name)
        for folder in filter(Path.is_dir, sorted(run.glob("episodes/*/*")))
        for name in sorted(os.listdir(folder))  # noqa: PTH208 (Paths sort ten times slower.)
        if name.endswith(".json") and not name.startswith(".")
    )
