"""Where work goes without --out: the first of NAME, NAME.2, NAME.3... that is new or holds this policy's."""

from collections.abc import Iterator, Sequence
from itertools import count
from pathlib import Path

from dreamavoid_gym.evaluation.results import FINISHED_FILE
from dreamavoid_gym.evaluation.setup import Setup
from dreamavoid_gym.evaluation.survey import policy_change, survey
from dreamavoid_gym.evaluation.workers import Workers


def folder_for(first: Path, setups: Sequence[Setup], seed: int, workers: Workers) -> Path:
    """A finished run is passed over unless the policy is known by its files: its results might be another's."""
    surveys = [survey(setup, seed, workers) for setup in setups]
    return next(
        folder
        for folder in _numbered(first)
        if (surveys[0].pinned or not (folder / FINISHED_FILE).exists()) and not policy_change(folder, setups, surveys)
    )


def _numbered(first: Path) -> Iterator[Path]:
    yield first
    yield from (first.with_name(f"{first.name}.{number}") for number in count(2))
