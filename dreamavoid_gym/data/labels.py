"""Value labels (paper, appendix C.3.2), and stand-ins for what an environment does not report."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from dreamavoid_gym.data.episode import Episode

_STAGE_STEP = 0.005  # Beside lengths in metres: plain to a judge, yet no burden to perceive.
_COLLAPSE = 0.3  # How far below its peak the chance of success must fall.


def progress_deltas(progress: np.ndarray, failed: np.ndarray, steps: np.ndarray, horizon: int) -> np.ndarray:
    """Return z = η(t + H) − η(t) at each step, or −1 where an irreversible failure falls within the horizon."""
    ends = np.minimum(steps + horizon, len(progress) - 1)
    return np.where(failed[ends], -1.0, progress[ends] - progress[steps])


def irreversible(steps: int, lost: bool, chances: np.ndarray | None = None) -> np.ndarray:
    """Return (steps,) flags, true from an irreversible failure on. Only an episode that ended `lost` has one.

    It comes where the chance of success falls 0.3 below its peak and stays there, or else at the last step.
    """
    failed = np.arange(steps) == steps - 1
    if chances is not None:
        fallen = np.maximum.accumulate(chances) - chances >= _COLLAPSE
        failed |= np.logical_and.accumulate(fallen[::-1])[::-1]
    return failed & lost


def step_labels(infos: Sequence[Mapping[str, Any]], success: bool, terminated: bool) -> dict[str, np.ndarray]:
    """Gather the optional `info` keys over an episode. A missing one is filled from time and outcome alone."""
    last = np.arange(len(infos)) == len(infos) - 1
    defaults: dict[str, np.ndarray] = {
        "progress": np.linspace(0, float(success), len(infos), dtype=np.float32),
        "failed": irreversible(len(infos), terminated and not success),
        "contacts": (last & (terminated or success))[:, None],
        "geometry": np.zeros((len(infos), 0), np.float32),
    }
    labels = dict(defaults)
    for key, default in defaults.items():
        if default.dtype == bool and any(key in info for info in infos):
            # A flag may be sent only at the moment it becomes true.
            shape = np.shape(next(info[key] for info in infos if key in info))
            flags = np.array([info.get(key, np.zeros(shape)) for info in infos], bool)
            labels[key] = np.logical_or.accumulate(flags).reshape(len(infos), *[-1] * (default.ndim - 1))
        elif all(key in info for info in infos[1:]):
            # Many environments say nothing at reset.
            values = [infos[0].get(key, infos[1][key]), *(info[key] for info in infos[1:])]
            labels[key] = np.array(values, default.dtype).reshape(len(infos), *[-1] * (default.ndim - 1))
    return labels


def critical_steps(episode: Episode, aftermath: int) -> np.ndarray:
    """Return each stage's contact step, or infinity.

    An irreversible failure counts as the next stage's contact, unless it comes within `aftermath` steps of one.
    """
    steps, failure = episode.contact_steps(), episode.failed.argmax()
    if episode.failed[-1] and np.isinf(steps).any() and not (abs(failure - steps) < aftermath).any():
        steps[np.isinf(steps).argmax()] = failure
    return steps


def outcomes(success: bool, forgone: np.ndarray) -> np.ndarray:
    """Return what each decision led to: the episode's outcome or, if the explorer later strayed, the chance it gave up.

    So the labels are those of a policy that does its best from then on, and not of one that explores.
    """
    known = np.append(forgone[1:], float(success))
    rows = np.flatnonzero(np.isfinite(known))
    return known[rows[np.searchsorted(rows, np.arange(len(known)))]]


def hindsight(episode: Episode, poses: np.ndarray) -> np.ndarray:
    """Return geometry without a simulator: how far each of the robot's poses was from that of its next contact.

    Only a success shows where that should have been, so a failure's is NaN. A last column numbers the contact:
    without it, falling short of one contact could look like reaching the next.
    """
    if not episode.success:
        return np.full((len(poses), poses.shape[1] + 1), np.nan)
    contacts = np.sort(np.minimum(episode.contact_steps(), len(episode.actions))).astype(int)
    upcoming = np.minimum(np.searchsorted(contacts, np.arange(len(poses))), len(contacts) - 1)
    return np.column_stack([poses - poses[contacts[upcoming]], _STAGE_STEP * upcoming])
