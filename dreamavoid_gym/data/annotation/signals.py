"""Stages from what a robot records by itself: each switch of a gripper, and the end of the last approach."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.ndimage import uniform_filter1d

from dreamavoid_gym.data.annotation.labels import Times
from dreamavoid_gym.data.annotation.store import Entry
from dreamavoid_gym.data.annotation_request import LEAD_SECONDS
from dreamavoid_gym.data.dataset import Recording
from dreamavoid_gym.data.gripper import GripperStages, crossings
from dreamavoid_gym.errors import DreamAvoidError

SIGNALS = "signals"
_MOST_EXAMPLES = 200
_ARRIVED = 0.01  # The arm has arrived once it stays this near, as a share of how far it travelled.
_HOME = 0.15  # It has gone home if it ends this near its start.
# In seconds:
_SMOOTHING = 0.2
_DWELL = 0.3  # A gripper waits at least this long before it switches; a joint sets off at once.
_NEW_APPROACH = 1.5  # Shorter motion after a switch belongs to that switch, as a pull or a lift does.
_FOLLOW_THROUGH = 0.4  # From a contact to the end of the motion, in a success.
_STALL = 0.1  # The same in a failure, which the contact stops.


@dataclass(frozen=True)
class Signals:
    grippers: GripperStages
    switches: int  # The usual number in a success; each is a stage.
    last_approach: bool  # Whether one more stage follows them.
    lead_seconds: float

    @classmethod
    def of(
        cls,
        recordings: Sequence[Recording],
        successes: Sequence[bool],
        lead_seconds: float = LEAD_SECONDS,
        grippers: Sequence[int] | None = None,
    ) -> "Signals":
        """Learn the stages from the successes, or from the failures if there are only those."""
        rows = np.flatnonzero(successes) if any(successes) else np.arange(len(recordings))
        examples = [recordings[row] for row in rows[:: -(-len(rows) // _MOST_EXAMPLES)].tolist()]
        found = _grippers(examples, grippers)
        switched = [_switches(found, example) for example in examples]
        [(usual, _)] = Counter(map(len, switched)).most_common(1)
        tails = [
            (_arrival(example, steps[-1]) - steps[-1]) / example.fps
            for example, steps in zip(examples, switched, strict=True)
            if usual and len(steps) == usual
        ]
        return cls(found, usual, not usual or bool(np.median(tails) > _NEW_APPROACH), lead_seconds)

    @property
    def stages(self) -> int:
        return self.switches + self.last_approach

    def __call__(self, recording: Recording, success: bool) -> Times:
        steps = _without_fumbles(_switches(self.grippers, recording), self.switches)
        since = steps[-1] if steps else 0
        end = _arrival(recording, since)
        if success and self.last_approach:
            steps += [np.inf] * (self.switches - len(steps))
            steps.append(max(end - _FOLLOW_THROUGH * recording.fps, since))
        elif not success and len(steps) < self.stages and (not steps or end - since > _NEW_APPROACH * recording.fps):
            steps.append(max(end - _STALL * recording.fps, since))
        contacts = np.array(steps + [np.inf] * (self.stages - len(steps)), float)
        return Times.before(contacts, self.lead_seconds * recording.fps, SIGNALS)


def settings_among(stored: Mapping[int, Entry]) -> Mapping[str, Any]:
    """Return the arguments of `Signals.of` with which stored onsets were found."""
    settings = next((entry.settings for entry in stored.values() if entry.label.source == SIGNALS), {})
    return {key: value for key, value in settings.items() if key in ("lead_seconds", "grippers")}


def _grippers(examples: Sequence[Recording], named: Sequence[int] | None) -> GripperStages:
    actions = [example.actions() for example in examples]
    joined = np.concatenate(actions)
    if named is None:
        likely = GripperStages.among(joined)
        waits = np.array([[_wait(position) for position in likely.positions(each)] for each in actions])
        named = likely.columns[np.median(waits, axis=0) >= _DWELL * examples[0].fps].tolist()
    elif not all(0 <= column < joined.shape[1] for column in named):
        raise DreamAvoidError(f"--grippers counts the action's columns from 0 to {joined.shape[1] - 1}, not {named}.")
    return GripperStages.among(joined, named)


def _wait(position: np.ndarray) -> int:
    """Return the longest rest at an end of the stroke that a switch followed."""
    starts = np.append(0, crossings(position)[:, 0])
    return int(np.diff(np.cumsum(abs(position) > 0.4)[starts]).max(initial=0))


def _switches(grippers: GripperStages, recording: Recording) -> list[float]:
    """Return the steps at which a gripper sets off. Two that set off together count once, and at the start none."""
    starts = sorted(step for position in grippers.positions(recording.actions()) for step in crossings(position)[:, 0])
    return [float(step) for step in np.array(starts)[np.diff(starts, prepend=0) > _DWELL * recording.fps]]


def _without_fumbles(steps: list[float], usual: int) -> list[float]:
    """Drop the briefest pairs of switches, which are grasps tried again, until the usual number is left."""
    while len(steps) >= usual + 2:
        briefest = int(np.diff(steps).argmin())
        steps = steps[:briefest] + steps[briefest + 2 :]
    return steps[:usual]


def _arrival(recording: Recording, since: float) -> int:
    """Return the step at which the last approach ended, leaving out an idle end and a way back home."""
    states = recording.states()
    poses = (states if states.shape[1] else recording.actions()).astype(float)
    poses = uniform_filter1d(poses, max(round(_SMOOTHING * recording.fps), 1), axis=0, mode="nearest")
    away, start = np.linalg.norm(poses - poses[0], axis=1), int(since)
    near = _ARRIVED * away.max()
    if away[-1] < _HOME * away.max():
        back = away[start:][::-1]  # Followed backwards, the way home rises until the turn.
        past_the_turn = np.append(np.maximum.accumulate(back) - back > near, True).argmax()
        poses = poses[: len(poses) - back[:past_the_turn].argmax()]
    moving = np.flatnonzero(np.linalg.norm(poses - poses[-1], axis=1) > near)
    return max(int(moving[-1]) + 1, start) if len(moving) else recording.length
