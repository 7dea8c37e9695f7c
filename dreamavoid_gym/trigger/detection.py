"""How well a trigger finds critical phases (paper, appendix C.1.1)."""

from collections.abc import Sequence
from dataclasses import astuple, dataclass

import numpy as np


@dataclass(frozen=True)
class Polls:
    """One episode, as the trigger saw it."""

    steps: np.ndarray  # (polls,)
    scores: np.ndarray  # (polls, stages)
    contacts: np.ndarray  # (stages,), the step of each stage's contact, or infinity.


@dataclass(frozen=True)
class Detection:
    """Consecutive positive polls of a stage are one event. A phase is the `lead` steps before a stage's contact."""

    events: int
    timely: int  # Events that begin inside their stage's phase. One that begins earlier spends its turn too soon.
    overlapping: int  # Events with any poll inside it, the looser reading of the paper's "occurs within".
    phases: int
    found: int  # Phases with a positive poll.
    trajectories: int

    @classmethod
    def of(cls, episodes: Sequence[Polls], threshold: float, lead: int) -> "Detection":
        counts = np.zeros(5, int)
        for polls in episodes:
            positive, ahead = polls.scores >= threshold, polls.contacts - polls.steps[:, None]
            begins, inside = np.diff(positive.astype(int), axis=0, prepend=0) == 1, (ahead > 0) & (ahead <= lead)
            phases, found = np.isfinite(polls.contacts), (positive & inside).any(axis=0)
            entries = np.diff((positive & inside).astype(int), axis=0, prepend=0) == 1  # An event enters at most once.
            counts += [begins.sum(), (begins & inside).sum(), entries.sum(), phases.sum(), found.sum()]
        events, timely, overlapping, phases_seen, phases_found = counts.tolist()
        return cls(events, timely, overlapping, phases_seen, phases_found, len(episodes))

    @classmethod
    def pooled(cls, parts: Sequence["Detection"]) -> "Detection":
        return cls(*map(sum, zip(*map(astuple, parts), strict=True)))

    @property
    def precision(self) -> float:
        return self.timely / max(self.events, 1)

    @property
    def recall(self) -> float:
        return self.found / max(self.phases, 1)


def best_threshold(episodes: Sequence[Polls], lead: int) -> float:
    """Return the γ with the best precision plus recall there and at its neighbours; of equals, the nearest to 0.5."""
    thresholds = np.arange(1, 20) / 20
    detections = [Detection.of(episodes, threshold, lead) for threshold in thresholds]
    merit = np.convolve([each.precision + each.recall for each in detections], [1, 2, 1], "valid")
    return float(thresholds[1:-1][np.argmax(merit - 1e-6 * abs(thresholds[1:-1] - 0.5))])
