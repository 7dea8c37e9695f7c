"""Every recording's labels: those that were stored, and the defaults for the rest."""

import sys
from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np

from dreamavoid_gym.data.annotation.defaults import all_onsets, warn_of_other_rates
from dreamavoid_gym.data.annotation.labels import Labels
from dreamavoid_gym.data.annotation.store import KINDS, Entry, Outcome, Store
from dreamavoid_gym.data.dataset import Recording
from dreamavoid_gym.data.progress.curve import TIME, Curve, from_time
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
        warn_of_other_rates(dataset, stored["onsets"], stored["progress"])
    outcomes = outcomes_of(dataset, stored["outcomes"])
    onsets = all_onsets(dataset, outcomes, stored["onsets"])
    if folder is not None and (fresh := [row for row, own in onsets.items() if own is not stored["onsets"].get(row)]):
        print(
            f"{folder} has no up-to-date onsets for {len(fresh)} of {len(dataset)} episodes, the first being "
            f"{dataset[min(fresh)].name}, so they come from signals.",
            file=sys.stderr,
        )
    labels = gather(dataset, outcomes, onsets, stored["progress"])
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
    """`onsets` has every row. Progress by time is not taken from `progress`: the outcome may have changed since."""
    labels = []
    for row, outcome in enumerate(outcomes):
        times, given = onsets[row].label, row in progress and progress[row].label.source != TIME
        curve: Curve = progress[row].label if given else from_time(dataset[row], outcome.success)
        values = curve.progress.astype(np.float32), curve.failed(outcome.success)
        sources = outcome.source, times.source, curve.source
        labels.append(Labels(outcome.success, times.onsets, times.contacts, *values, *sources))
    return labels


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
