"""The candidates of each intervention, kept beside an episode's actions so that a report can show their dreams."""

from pathlib import Path

import numpy as np

from dreamavoid_gym.evaluation.results import EpisodeResult, result_path
from dreamavoid_gym.files import whole
from dreamavoid_gym.intervention import Choice

SHOWN = 8
Shortlists = dict[str, np.ndarray]  # By the decision's step: the chunks that `shown` names.


def shown(count: int, chosen: int) -> list[int]:
    """Return the first candidates, which are the policy's own, and the chosen one if it was drawn later."""
    return sorted({*range(min(count, SHOWN)), chosen})


def shortlist(choice: Choice, replan: int | None) -> np.ndarray:
    return choice.candidates[shown(len(choice.candidates), choice.chosen), :replan].astype(np.float32)


def shortlists_path(run: Path, result: EpisodeResult) -> Path:
    return result_path(run, result.task, result.method, result.seed).with_suffix(".candidates")


def save_shortlists(run: Path, result: EpisodeResult, shortlists: Shortlists) -> None:
    with whole(shortlists_path(run, result)) as draft, draft.open("wb") as file:
        np.savez(file, **shortlists)  # type: ignore[arg-type]
