"""A dataset made ready for training: its labels, the interface that it implies, and its split by episode."""

import hashlib
import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from dreamavoid_gym.data.annotation import Labels, labels_for
from dreamavoid_gym.data.annotation.labels import Times
from dreamavoid_gym.data.dataset import Dataset, Recording, open_dataset
from dreamavoid_gym.data.twins import distinct_rows
from dreamavoid_gym.errors import DreamAvoidError
from dreamavoid_gym.interface import ANY_HORIZON, Interface
from dreamavoid_gym.learning.offline.options import Recordings
from dreamavoid_gym.learning.probe import are_targets
from dreamavoid_gym.learning.recipe import Recipe

REPLAN_SECONDS = 0.8
EXAMPLES = 100  # Episodes that are enough for a statistic.


@dataclass(frozen=True, eq=False)
class Take:
    recording: Recording
    labels: Labels
    states: np.ndarray
    actions: np.ndarray
    version: str  # It changes with the recording's numbers and files.
    lot: str  # Drawn from its numbers and the seed, so adding episodes hardly changes which others are picked.

    @classmethod
    def of(cls, recording: Recording, labels: Labels, source: Recordings, seed: int) -> "Take":
        # Not the images themselves, or a resumed run would have to decode them all again.
        files = [(found.st_size, found.st_mtime_ns) for found in (path.stat() for path in recording.files)]
        numbers = key(states := recording.states(), actions := recording.actions())
        version = key(recording.name, numbers, files, source.swap_colours)
        return cls(recording, labels, states, actions, version, key(numbers, seed))


@dataclass(frozen=True)
class Corpus:
    dataset: Dataset
    interface: Interface
    cameras: list[str]  # As recorded, in the order of the interface's.
    training: list[Take]
    held_out: list[Take]

    @classmethod
    def open(cls, source: Recordings, recipe: Recipe, seed: int) -> "Corpus":
        live = source.live_names()
        dataset = open_dataset(
            *source.data,
            fps=source.fps,
            robot=source.robot,
            cameras=list(live) or None,
            swap_colours=source.swap_colours,
        )
        live = live or {name: name for name in dataset.cameras}
        if not (live and live.keys() <= dataset.cameras.keys()):
            raise DreamAvoidError(f"Training needs {list(live) or 'a camera'}, but there are {list(dataset.cameras)}.")
        if short := next((recording for recording in dataset if recording.length < 2), None):
            raise DreamAvoidError(f"{short.where}: has {short.length} frames, too few to learn from. Remove it.")
        pairs = zip(dataset, _labels(dataset, source, recipe), strict=True)
        takes = [Take.of(recording, labels, source, seed) for recording, labels in pairs]
        takes = [takes[row] for row in distinct_rows(dataset, (take.lot for take in takes))]
        held = _held_out(takes, source.held_out)
        parts = [take for take in takes if take not in held], [take for take in takes if take in held]
        _check_learnable(parts[0], dataset)
        return cls(dataset, _interface(dataset, takes, live, recipe), list(live), *parts)

    @property
    def usual_lead(self) -> int:
        """The steps from an onset to its contact."""
        times = np.array([(take.labels.onsets, take.labels.contacts) for take in self.training])
        onsets, contacts = times.swapaxes(0, 1)[:, np.isfinite(times).all(axis=1)]
        return round(np.median(contacts - onsets))

    def identity(self) -> dict[str, str]:
        """Return what a resumed run must find unchanged."""
        takes = self.training + self.held_out
        labels = [take.labels for take in takes]
        return {
            "recordings": f"{len(takes)} episodes, {key(*(take.version for take in takes))}",
            "labels": key(*(key(one.success, one.onsets, one.contacts, one.progress, one.failed) for one in labels)),
        }


def successes(takes: Sequence[Take]) -> list[Take]:
    return [take for take in takes if take.labels.success]


def failures(takes: Sequence[Take]) -> list[Take]:
    return [take for take in takes if not take.labels.success]


def by_lot(takes: Sequence[Take]) -> list[Take]:
    return sorted(takes, key=lambda take: take.lot)


def key(*parts: object) -> str:
    total = hashlib.sha256()
    for part in parts:
        total.update(part.tobytes() if isinstance(part, np.ndarray) else repr(part).encode())
    return total.hexdigest()[:20]


def _labels(dataset: Dataset, source: Recordings, recipe: Recipe) -> Sequence[Labels]:
    labels, lead = labels_for(dataset, source.labels), recipe.onset_seconds * dataset.fps
    if source.labels or recipe.onset_seconds == Recipe.onset_seconds:
        return labels
    return [replace(one, onsets=Times.before(one.contacts, lead, one.onset_source).onsets) for one in labels]


def _check_learnable(training: list[Take], dataset: Dataset) -> None:
    """Refuse now what a trainer would only after all the encoding."""
    if failures(training) and not dataset.state_dim:
        raise DreamAvoidError(
            f"{dataset[0].where}: has no state, and dreamavoid learns from failures by where the robot was. "
            "Record the state, or give only the successes, for the trigger and da-vanilla."
        )
    reached = np.isfinite([take.labels.onsets + take.labels.contacts for take in training]).any(axis=0)
    if not reached.all():
        raise DreamAvoidError(f"The labels give stage {reached.argmin() + 1} in no episode that is trained on.")


def _interface(dataset: Dataset, takes: list[Take], live: dict[str, str], recipe: Recipe) -> Interface:
    replan = recipe.replan or max(round(REPLAN_SECONDS * dataset.fps), 1)
    if replan % (recipe.trigger_stride or replan):
        raise DreamAvoidError(f"--replan ({replan}) must be a multiple of --trigger-stride ({recipe.trigger_stride}).")
    examples = by_lot(takes)[:EXAMPLES]
    states = np.concatenate([take.states for take in examples])
    absolute = are_targets(states, np.concatenate([take.actions for take in examples]))
    # The robot's limits are not recorded, so a search stays within what it has been told before.
    ranges = np.array([np.percentile(take.actions, [0, 100], axis=0) for take in takes])
    low, high = ranges[:, 0].min(axis=0).tolist(), ranges[:, 1].max(axis=0).tolist()
    cameras = {name: list(dataset.cameras[recorded]) for recorded, name in live.items()}
    return Interface(cameras, dataset.state_dim, low, high, ANY_HORIZON, replan, absolute)


def _held_out(takes: list[Take], share: float) -> set[Take]:
    """Episodes with the same numbers, as a motion replayed in another scene has, share a lot and so a side."""
    won, lost = ({take.lot for take in kind(takes)} for kind in (successes, failures))
    if len(won) < 2:
        raise DreamAvoidError(f"Training needs at least two successful episodes; {len(won)} of {len(takes)} are.")
    kinds = sorted(won, reverse=True), sorted(lost - won, reverse=True)
    held = {lot for lots in kinds for lot in lots[: min(math.ceil(share * len(lots)), len(lots) // 2)]}
    return {take for take in takes if take.lot in held}
