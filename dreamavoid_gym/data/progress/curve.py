"""A recording's progress at every step, and the two sources that need no model."""

from dataclasses import dataclass

import numpy as np

from dreamavoid_gym.data.dataset import Recording
from dreamavoid_gym.data.episode import Episode
from dreamavoid_gym.data.labels import irreversible, step_labels
from dreamavoid_gym.errors import DreamAvoidError

TIME = "time and outcome"
SIMULATOR = "simulator"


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


def from_time(recording: Recording, success: bool) -> Curve:
    return Curve(step_labels([{}] * (recording.length + 1), success, terminated=True)["progress"], None, TIME)


def from_simulator(recording: Recording, success: bool) -> Curve:
    episode = simulated(recording)
    return Curve(episode.progress, 1.0 - episode.failed, SIMULATOR, recoverable=not episode.failed[-1])


def simulated(recording: Recording) -> Episode:
    """Return the simulator's own record."""
    episode = recording.episode()
    if episode is None:
        raise DreamAvoidError(f"{recording.where} holds nothing from a simulator; only DreamAvoid's own rollouts do.")
    return episode
