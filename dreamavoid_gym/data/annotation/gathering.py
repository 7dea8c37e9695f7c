"""Every recording's labels: those that were stored, and the defaults for the rest."""

import sys
from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np

from dreamavoid_gym.data.annotation.labels import Labels, Times
from dreamavoid_gym.data.annotation.signals import Signals, settings_among
from dreamavoid_gym.data.annotation.store import KINDS, Entry, Outcome, Store
from dreamavoid_gym.data.dataset import Recording
from dreamavoid_gym.data.progress.curve import Curve, from_time
from dreamavoid_gym.errors import DreamAvoidError
from dreamavoid_gym.reporting.cells import plain

ASSUMED = "assumed"


def labels_for(dataset: Sequence[Recording], folder: Path | None = None) -> Sequence[Labels]:
    """Return what `annotate --out folder` stored, and the defaults where there is no folder or it lacks a label."""
    stored: dict[str, dict[int, Entry]] = {kind: {} for kind in KINDS}
    if folder is not None:
        store = Store(Path(folder), dataset)
        stored = {kind: store.read(kind) for kind in KINDS}
        if not any(stored.values()):
            raise DreamAvoidError(f"{folder} holds no labels of these episodes. `dreamavoid annotate` writes them.")
    labels = gather(dataset, outcomes_of(dataset, stored["outcomes"]), stored["onsets"], stored["progress"])
    for kind, counts in sources_of(labels).items():
        if len(counts) > 1 and kind != "outcomes":
            print(f"The labels in {folder} mix sources of {kind}: {listed(counts)}.", file=sys.stderr)
    return labels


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
        signals = Signals.of(dataset, [outcome.success for outcome in outcomes], **settings_among(stored))
        times |= {row: signals(dataset[row], outcomes[row].success) for row in range(len(dataset)) if row not in times}
    for row, own in times.items():
        if len(own.onsets) != len(times[0].onsets):
            raise DreamAvoidError(
                f"{dataset[row].where} has {len(own.onsets)} stages by {own.source}, but {dataset[0].where} has "
                f"{len(times[0].onsets)} by {times[0].source}. Annotate all episodes with the same stages."
            )
    return [times[row] for row in range(len(dataset))]


def sources_of(labels: Sequence[Labels]) -> dict[str, Counter[str]]:
    columns = zip(*((own.success_source, own.onset_source, own.progress_source) for own in labels), strict=True)
    return {kind: Counter(column) for kind, column in zip(KINDS, columns, strict=True)}


def describe(labels: Sequence[Labels]) -> str:
    successes = [own for own in labels if own.success]
    lines = [f"{len(labels)} episodes: {len(successes)} successes, {len(labels) - len(successes)} failures"]
    lines += [f"{kind}: {listed(counts)}" for kind, counts in sources_of(labels).items()]
    for stage, contacts in enumerate(np.array([own.contacts for own in labels]).T):
        reached = contacts[np.isfinite(contacts)]
        usual = f", usually at frame {np.median(reached):.0f}" if len(reached) else ""
        skipping = sum(np.isinf(own.contacts[stage]) for own in successes)
        doubt = f"; {skipping} successes lack it, so check those" if skipping else ""
        lines.append(f"stage {stage + 1}: contact in {len(reached)} episodes{usual}{doubt}")
    return "\n".join(lines)


def listed(counts: Mapping[str, int]) -> str:
    return ", ".join(f"{count} {plain(source)}" for source, count in counts.items())
