"""A recording and its labels as the `Episode` that the trainers know, less its images."""

import numpy as np

from dreamavoid_gym.data.episode import Episode
from dreamavoid_gym.interface import Interface
from dreamavoid_gym.learning.offline.corpus import Take

_TREND_STEPS = 3


def as_episode(take: Take, interface: Interface, lead: int, period: int, phases: list[int]) -> Episode:
    """Return an episode with a frame and a decision at these `phases` of every `period` steps.

    It ends at the last recorded state, so the last action is only part of the chunks.
    """
    recording, labels = take.recording, take.labels
    states, actions, last = take.states, take.actions, recording.length - 1
    in_phase = np.isin(np.arange(last) % period, phases)
    steps = next_frames(take, np.append(np.flatnonzero(in_phase), last))
    starts = steps[steps < last]
    poses = states if states.shape[1] else actions
    return Episode(
        seed=recording.index,
        success=labels.success,
        instruction=recording.instruction,
        states=states,
        actions=actions[:-1],
        progress=np.delete(labels.progress, last),
        failed=np.delete(labels.failed, last),
        contacts=np.arange(len(states))[:, None] >= rests(labels.contacts, poses, lead),
        geometry=np.zeros((len(states), 0), np.float32),
        frame_steps=steps,
        images={},
        plan_steps=starts,
        plans=continued(actions, interface)[starts[:, None] + np.arange(interface.replan)],
        intervened=np.zeros(len(starts), bool),
    )


def next_frames(take: Take, steps: np.ndarray) -> np.ndarray:
    """Return the first step with images at or after each of `steps`, once each."""
    stored = take.recording.frame_steps
    places = np.searchsorted(stored, steps)
    return np.unique(stored[np.minimum(places, len(stored) - 1)])


def continued(actions: np.ndarray, interface: Interface) -> np.ndarray:
    """Add a chunk that goes on as the actions did. Had it stopped, a model could read the episode's end off it."""
    back = min(_TREND_STEPS, len(actions) - 1)
    trend = (actions[-1] - actions[-1 - back]) / back * interface.absolute_actions
    more = actions[-1] + trend * np.arange(1, interface.replan + 1)[:, None]
    return np.concatenate([actions, np.clip(more, interface.action_low, interface.action_high)], dtype=np.float32)


def rests(contacts: np.ndarray, poses: np.ndarray, lead: int) -> np.ndarray:
    """Return the step at which each contact's motion ended: the slowest soon after it, or the episode's end.

    Hindsight measures from there. An annotator's time is some frames off, and so some millimetres; a part at rest
    in its socket is not.
    """
    last, speeds = len(poses) - 1, np.linalg.norm(np.diff(poses, axis=0), axis=1)
    steps, reached = contacts.astype(float), np.flatnonzero(np.isfinite(contacts))
    for stage in reached:
        contact = int(contacts[stage])
        ends_here = contact >= last or (contact == int(contacts[reached].max()) and last - contact <= lead)
        steps[stage] = last if ends_here else contact + speeds[contact : contact + lead // 2 + 1].argmin()
    return steps
