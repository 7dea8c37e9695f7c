"""Every recording's labels: those that were stored, and the defaults for the rest."""

import sys
from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np

from dreamavoid_gym.data.annotation.labels import Labels, Times
from dreamavoid_gym.data.annotation.signals import SIGNALS, Signals
from dreamavoid_gym.data.annotation.store import KINDS, Entry, Outcome, Store
from dreamavoid_gym.data.dataset import Recording
from dreamavoid_gym.data.progress.curve import TIME, Curve, from_time
from dreamavoid_gym.errors import DreamAvoidError

ASSUMED = "assumed"


def labels_for(dataset: Sequence[Recording], folder: Path | None = None) -> Sequence[Labels]:
    """Return what `annotate --out folder` stored, and the defaults where there is no folder or it lacks a label."""
    stored: dict[str, dict[int, Entry]] = {kind: {} for kind in KINDS}
    if folder is not None:
        store = Store(Path(folder), dataset)
        stored = {kind: store.read(kind) for kind in KINDS}
        if not any(stored.values()):
            raise DreamAvoidError(f"{folder} holds no labels of these episodes. `dreamavoid annotate` writes them.")
    return gather(dataset, outcomes_of(dataset, stored["outcomes"]), stored["onsets"], stored["progress"])


def outcomes_of(dataset: Sequence[Recording], given: Mapping[int, Entry]) -> list[Outcome]:
    outcomes = [
        given[row].label
        if row in given
        else Outcome(recording.success is not False, ASSUMED if recording.success is None else "recorded")
        for row, recording in enumerate(dataset)
    ]
    if assumed := sum(outcome.source == ASSUMED for outcome in outcomes):
        print(
            f"{assumed} of {len(dataset)} episodes do not say whether they succeeded, so they count as successful "
            "demonstrations. `dreamavoid annotate --outcomes FILE.csv` (columns episode,success) says otherwise.",
            file=sys.stderr,
        )
    return outcomes


def gather(
    dataset: Sequence[Recording],
    outcomes: Sequence[Outcome],
    onsets: Mapping[int, Entry],
    progress: Mapping[int, Entry],
) -> list[Labels]:
    _say_what_is_filled(dataset, onsets, "onsets", SIGNALS)
    _say_what_is_filled(dataset, progress, "progress", TIME)
    labels = []
    for row, (outcome, times) in enumerate(zip(outcomes, _times(dataset, outcomes, onsets), strict=True)):
        curve: Curve = progress[row].label if row in progress else from_time(dataset[row], outcome.success)
        values = curve.progress.astype(np.float32), curve.failed(outcome.success)
        sources = outcome.source, times.source, curve.source
        labels.append(Labels(outcome.success, times.onsets, times.contacts, *values, *sources))
    return labels


def _times(dataset: Sequence[Recording], outcomes: Sequence[Outcome], stored: Mapping[int, Entry]) -> list[Times]:
    times = {row: entry.label for row, entry in stored.items()}
    if len(times) < len(dataset):
        settings = next((entry.settings for entry in stored.values() if entry.label.source == SIGNALS), {})
        signals = Signals.of(dataset, [outcome.success for outcome in outcomes], **settings)
        times |= {row: signals(dataset[row], outcomes[row].success) for row in range(len(dataset)) if row not in times}
    for row, own in times.items():
        if len(own.onsets) != len(times[0].onsets):
            raise DreamAvoidError(
                f"{dataset[row].where} has {len(own.onsets)} stages by {own.source}, but {dataset[0].where} has "
                f"{len(times[0].onsets)} by {times[0].source}. Annotate all episodes with the same stages."
            )
    return [times[row] for row in range(len(dataset))]


def _say_what_is_filled(dataset: Sequence[Recording], stored: Mapping[int, Entry], kind: str, default: str) -> None:
    lacking = [recording.name for row, recording in enumerate(dataset) if row not in stored]
    if lacking and any(entry.label.source != default for entry in stored.values()):
        print(
            f"{len(lacking)} of {len(dataset)} episodes, the first being {lacking[0]}, have no stored {kind}: "
            f"theirs come from {default}.",
            file=sys.stderr,
        )
