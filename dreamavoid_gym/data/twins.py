"""One episode given twice, as by a folder and its export."""

import hashlib
import sys
from collections import defaultdict
from collections.abc import Iterable, Sequence

import numpy as np
from PIL import Image

from dreamavoid_gym.data.dataset import Recording

_PATCH = 4  # Images are compared by the means of squares of this side, which compression hardly changes.
_MEAN_LEVELS, _MOST_LEVELS = 6, 32  # Of 255. A small object hardly moves the mean, so the worst square counts too.


def fingerprint(states: np.ndarray, actions: np.ndarray) -> str:
    """Return what stays the same when an episode is moved, renamed or exported."""
    return hashlib.sha256(states.tobytes() + actions.tobytes()).hexdigest()[:20]


def find_copies(recordings: Sequence[Recording], fingerprints: Iterable[str]) -> dict[int, int]:
    """Return the row of each episode that repeats an earlier one, with that one's row.

    The same motion in another scene is no copy, so the first and last images must be alike too.
    """
    originals: dict[str, list[int]] = defaultdict(list)
    copies = {}
    for row, own in enumerate(fingerprints):
        original = next((other for other in originals[own] if _alike(recordings[other], recordings[row])), None)
        if original is None:
            originals[own].append(row)
        else:
            copies[row] = original
    return copies


def describe_copies(recordings: Sequence[Recording], copies: dict[int, int]) -> str:
    copy, original = (recordings[row].where for row in next(iter(copies.items())))
    return f"{len(copies)} episodes are copies of others: the first is {copy}, which repeats {original}."


def distinct_rows(recordings: Sequence[Recording], fingerprints: Iterable[str]) -> list[int]:
    """Return the rows that are no copies, and say so if any is."""
    if copies := find_copies(recordings, fingerprints):
        print(f"{describe_copies(recordings, copies)} They are left out.", file=sys.stderr)
    return [row for row in range(len(recordings)) if row not in copies]


def _alike(one: Recording, other: Recording) -> bool:
    if one.cameras != other.cameras or one.success != other.success:
        return False
    shared = np.intersect1d(one.frame_steps, other.frame_steps)
    ends = [*shared[:1], *shared[-1:]]
    ours, theirs = one.frames(ends), other.frames(ends)
    return bool(ends) and all(all(map(_same_scene, ours[name], theirs[name])) for name in ours)


def _same_scene(one: np.ndarray, other: np.ndarray) -> bool:
    ours, theirs = (np.asarray(Image.fromarray(image).reduce(_PATCH), int) for image in (one, other))
    gaps = abs(ours - theirs)
    return gaps.mean() < _MEAN_LEVELS and gaps.max() < _MOST_LEVELS
