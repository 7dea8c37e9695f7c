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
        found = cls.among(np.concatenate([episode.actions for episode in successes]))
        [(usual, count)] = Counter(len(found._switch_steps(episode)) for episode in successes).most_common(1)
        return replace(found, switches=usual) if count >= _AGREEMENT * len(successes) else found

    @classmethod
    def among(cls, actions: np.ndarray, named: Sequence[int] | None = None) -> "GripperStages":
        """Return the columns that rest at either end of their stroke, or those of the `named` ones that move."""
        low, high = np.percentile(actions, [2, 98], axis=0)
        resting = (np.minimum(actions - low, high - actions) < (high - low) / 10).mean(axis=0)
        grips = resting >= _AT_REST if named is None else np.isin(np.arange(len(low)), named)
        columns = np.flatnonzero((high - low > _LEAST_STROKE) & grips)
        return cls(columns, (low + high)[columns] / 2, (high - low)[columns], 0)

    def positions(self, actions: np.ndarray) -> np.ndarray:
        """Return (grippers, steps): each command's place in its stroke, from −0.5 to 0.5."""
        return ((actions[:, self.columns] - self.middles) / self.strokes).T

    def annotate(self, episode: Episode) -> Episode:
        """Return `episode` with a stage for each switch, and a last one whose contact is the success."""
        steps = np.full(self.switches + 1, np.inf)
        switched = self._switch_steps(episode)[: self.switches]
        steps[: len(switched)] = switched
        if episode.success:
            steps[-1] = len(episode.actions)
        return replace(episode, contacts=np.arange(len(episode.states))[:, None] >= steps)

    def _switch_steps(self, episode: Episode) -> np.ndarray:
        return np.sort(
            [step for column in self.positions(episode.actions) for step in crossings(column)[:, 1].tolist()]
        )


def crossings(position: np.ndarray) -> np.ndarray:
    """Return (switches, 2): the last step on one side of the stroke, and the first on the other."""
    clear = np.flatnonzero(abs(position) > 0.2)  # So that trembling about the middle is no switch.
    return np.column_stack([clear[:-1], clear[1:]])[np.diff(position[clear] > 0)]


def lacks_contacts(episodes: Sequence[Episode]) -> bool:
    """Say whether these have only the stand-in of `step_labels`: one stage, whose contact is the end."""
    return all(episode.contacts.shape[1] == 1 and not episode.contacts[:-1].any() for episode in episodes)
