"""Contacts from what a robot records by itself: each time a gripper opens or closes, and the episode's end."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from dreamavoid_gym.data.episode import Episode

_LEAST_STROKE = 1e-3
_AT_REST = 0.75  # A gripper's command spends at least this share of its time within a tenth of either end.
_AGREEMENT = 0.8  # Switches make stages only if this share of the successes has the same number of them.


@dataclass(frozen=True)
class GripperStages:
    columns: np.ndarray  # Of the action.
    middles: np.ndarray
    strokes: np.ndarray
    switches: int

    @classmethod
    def of(cls, successes: Sequence[Episode]) -> "GripperStages":
        actions = np.concatenate([episode.actions for episode in successes])
        low, high = np.percentile(actions, [2, 98], axis=0)
        resting = (np.minimum(actions - low, high - actions) < (high - low) / 10).mean(axis=0)
        columns = np.flatnonzero((high - low > _LEAST_STROKE) & (resting >= _AT_REST))
        found = cls(columns, (low + high)[columns] / 2, (high - low)[columns], 0)
        [(usual, count)] = Counter(len(found._switch_steps(episode)) for episode in successes).most_common(1)
        return replace(found, switches=usual) if count >= _AGREEMENT * len(successes) else found

    def annotate(self, episode: Episode) -> Episode:
        """Return `episode` with a stage for each switch, and a last one whose contact is the success."""
        steps = np.full(self.switches + 1, np.inf)
        switched = self._switch_steps(episode)[: self.switches]
        steps[: len(switched)] = switched
        if episode.success:
            steps[-1] = len(episode.actions)
        return replace(episode, contacts=np.arange(len(episode.states))[:, None] >= steps)

    def _switch_steps(self, episode: Episode) -> np.ndarray:
        steps = []
        for column in ((episode.actions[:, self.columns] - self.middles) / self.strokes).T:
            clear = np.flatnonzero(abs(column) > 0.2)  # So that trembling about the middle is no switch.
            steps += clear[1:][np.diff(column[clear] > 0)].tolist()
        return np.sort(steps)


def lacks_contacts(episodes: Sequence[Episode]) -> bool:
    """Say whether these have only the stand-in of `step_labels`: one stage, whose contact is the end."""
    return all(episode.contacts.shape[1] == 1 and not episode.contacts[:-1].any() for episode in episodes)
