"""The actions that an episode ran, kept beside its result so that it can be filmed without asking the policy again."""

from pathlib import Path

import numpy as np

from dreamavoid_gym.evaluation.results import EpisodeResult, result_path
from dreamavoid_gym.files import whole

SEEDS_WITH_ACTIONS = 100  # The first of each task; a report films the earliest seeds on which methods disagree.


def actions_path(run: Path, result: EpisodeResult) -> Path:
    return result_path(run, result.task, result.method, result.seed).with_suffix(".npy")


def save_actions(run: Path, result: EpisodeResult, actions: np.ndarray) -> None:
    """Keep (steps, action_dim) in the policy's own precision, since a contact magnifies any rounding."""
    with whole(actions_path(run, result)) as draft, draft.open("wb") as file:
        np.save(file, actions, allow_pickle=False)
