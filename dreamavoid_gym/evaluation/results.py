"""A run folder: `run.json` for the settings, and one JSON file for each finished episode."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any
from urllib.parse import quote

from dreamavoid_gym.errors import DreamAvoidError
from dreamavoid_gym.files import is_whole_json, read_json, write_json

RESULTS_FORMAT = 1
SETTINGS_FILE = "run.json"
DECODER_FOLDER = "decoder"  # In a checkpoint. It changes no decision, so a run outlives its arrival.
FINISHED_FILE = ".finished"  # The last command got every episode that it asked for.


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
        return self.error or next((each["fallback"] for each in self.decisions if each["fallback"]), None)


def result_path(run: Path, task: str, method: str, seed: int) -> Path:
    return run / "episodes" / quote(task, safe="") / quote(method, safe="") / f"{seed}.json"


def save_result(run: Path, result: EpisodeResult) -> None:
    write_json(result_path(run, result.task, result.method, result.seed), vars(result), RESULTS_FORMAT, indent=None)


def load_result(path: Path) -> EpisodeResult:
    try:
        return EpisodeResult(**read_json(path, RESULTS_FORMAT))
    except TypeError as error:
        raise DreamAvoidError(f"{path} is not an episode result: {error}") from error


def saved_result(path: Path) -> EpisodeResult | None:
    """Return None if the file is missing or was cut short, so that its episode runs again."""
    return load_result(path) if is_whole_json(path) else None


def checkpoint_files(folder: Path) -> list[Path]:
    files = [path for path in sorted(folder.rglob("*")) if path.suffix in (".json", ".safetensors")]
    return [path for path in files if path.parent != folder / DECODER_FOLDER]


def load_results(run: Path) -> Iterator[EpisodeResult]:
    if not (run / SETTINGS_FILE).is_file():
        raise DreamAvoidError(f"{run} is not a run folder: it has no {SETTINGS_FILE}.")
    return map(load_result, sorted(run.glob("episodes/*/*/*.json")))
