"""A recording's progress at every step, and the two sources that need no model."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from dreamavoid_gym.data.dataset import Recording
from dreamavoid_gym.data.episode import Episode
from dreamavoid_gym.data.labels import irreversible, step_labels
from dreamavoid_gym.errors import DreamAvoidError

TIME = "time and outcome"
SIMULATOR = "simulator"
FROM_FILE = "file "  # Followed by its name.
SCORES_FPS = 3.0  # As the authors sample for Robometer.


@dataclass(frozen=True)
class Curve:
    progress: np.ndarray  # (length + 1,)
    chances: np.ndarray | None  # (length + 1,), of success, where the source gives them.
    source: str
    recoverable: bool = False  # The source knows that a failure only ran out of time.

    @classmethod
    def through(
        cls, steps: np.ndarray, progress: np.ndarray, chances: np.ndarray | None, length: int, source: str
    ) -> "Curve":
        """Join scores given at some `steps` by straight lines."""
        every = np.arange(length + 1)
        joined = None if chances is None else np.interp(every, steps, chances)
        return cls(np.interp(every, steps, progress), joined, source)

    def failed(self, success: bool) -> np.ndarray:
        return irreversible(len(self.progress), not (success or self.recoverable), self.chances)


def checked_scores(values: Any, count: int | None) -> np.ndarray:
    """Return a model's scores, from 0 to 1, or raise ValueError."""
    scores = np.atleast_1d(np.array(values, float).squeeze())
    if scores.ndim != 1 or not len(scores) or len(scores) != (count or len(scores)):
        raise ValueError(f"the scores have shape {scores.shape}, not ({count or 'frames'},)")
    if not (abs(scores - 0.5) < 0.55).all():  # A regression head overshoots a little.
        raise ValueError(f"the scores must lie from 0 to 1, but run from {scores.min():g} to {scores.max():g}")
    return scores.clip(0, 1)


def from_time(recording: Recording, success: bool) -> Curve:
    return Curve(step_labels([{}] * (recording.length + 1), success, terminated=True)["progress"], None, TIME)


def from_simulator(recording: Recording) -> Curve:
    episode = simulated(recording)
    return Curve(episode.progress, 1.0 - episode.failed, SIMULATOR, recoverable=not episode.failed[-1])


def simulated(recording: Recording) -> Episode:
    """Return the simulator's own record."""
    episode = recording.episode()
    if episode is None:
        raise DreamAvoidError(f"{recording.where} holds nothing from a simulator; only DreamAvoid's own rollouts do.")
    return episode
