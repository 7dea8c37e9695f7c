"""Selectors that need no checkpoint. A selector maps (situation, candidates) to one score each; higher is better."""

from collections.abc import Callable

import numpy as np

from dreamavoid_gym.situation import Situation

Selector = Callable[[Situation, np.ndarray], np.ndarray]


def random_scores(situation: Situation, candidates: np.ndarray) -> np.ndarray:
    return situation.rng.random(len(candidates))


def consensus_scores(situation: Situation, candidates: np.ndarray) -> np.ndarray:
    """Return minus each candidate's mean distance to the others, so that the medoid wins."""
    executed = candidates[:, : situation.replan].reshape(len(candidates), -1)
    return -np.linalg.norm(executed[:, None] - executed, axis=2).mean(axis=1)
