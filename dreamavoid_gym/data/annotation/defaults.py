"""Signals for the episodes that have no onsets, or whose signals have gone stale."""

import sys
from collections.abc import Mapping, Sequence
from typing import Any

from dreamavoid_gym.data.annotation.signals import SIGNALS, Signals, settings_among
from dreamavoid_gym.data.annotation.store import Entry, Outcome
from dreamavoid_gym.data.dataset import Recording
from dreamavoid_gym.errors import DreamAvoidError


def basis(recording: Recording, success: bool | None) -> dict[str, Any]:
    return {"fps": recording.fps, "success": success}


def all_onsets(
    dataset: Sequence[Recording], outcomes: Sequence[Outcome], stored: Mapping[int, Entry]
) -> dict[int, Entry]:
    """Return an entry for every row. Signals that were found for another outcome or frame rate are found again."""
    bases = [basis(recording, outcome.success) for recording, outcome in zip(dataset, outcomes, strict=True)]
    entries = {row: own for row, own in stored.items() if own.label.source != SIGNALS or own.basis in ({}, bases[row])}
    if lacking := [row for row in range(len(dataset)) if row not in entries]:
        settings = settings_among(stored)
        signals = Signals.of(dataset, [outcome.success for outcome in outcomes], **settings)
        entries |= {row: Entry(signals(dataset[row], outcomes[row].success), settings, bases[row]) for row in lacking}
    first = entries[0].label
    for row, entry in entries.items():
        if len((own := entry.label).onsets) != len(first.onsets):
            raise DreamAvoidError(
                f"{dataset[row].where} has {len(own.onsets)} stages by {own.source}, but {dataset[0].where} has "
                f"{len(first.onsets)} by {first.source}. Annotate all episodes with the same stages."
            )
    return entries


def warn_of_other_rates(dataset: Sequence[Recording], *stored: Mapping[int, Entry]) -> None:
    fps = dataset[0].fps
    if others := {entry.basis.get("fps", fps) for entries in stored for entry in entries.values()} - {fps}:
        print(
            f"Some labels were made at {min(others):g} frames a second, but the episodes are now read at {fps:g}, so "
            "times that were given in seconds are wrong. Give the same --fps, or annotate into another --out.",
            file=sys.stderr,
        )
