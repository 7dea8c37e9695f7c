"""Which stored labels a new source replaces. The user's own and a model's are never lost unasked."""

import sys
from collections.abc import Mapping, Sequence

import numpy as np

from dreamavoid_gym.data.annotation.labels import Times
from dreamavoid_gym.data.annotation.signals import SIGNALS
from dreamavoid_gym.data.annotation.sources import Source
from dreamavoid_gym.data.annotation.store import Entry
from dreamavoid_gym.data.progress.curve import FROM_FILE, TIME
from dreamavoid_gym.errors import DreamAvoidError
from dreamavoid_gym.vlms.prompt import MODEL_LABELLED


def rows_to_label(
    kind: str, source: Source, stored: Mapping[int, Entry], episodes: int, named: bool, overwrite: bool
) -> list[int]:
    """`named` says whether the user chose `source`; one that is only the default replaces nothing but itself."""
    rows = list(range(episodes) if source.ask else source.ready)
    old = {row: stored[row] for row in rows if row in stored}
    if not named:
        kept = {row for row, entry in old.items() if entry.label.source not in (SIGNALS, TIME)}
    elif any(label.source.startswith(FROM_FILE) for label in source.ready.values()):
        # An uncorrected row of onsets.csv keeps the source it had.
        kept = {row for row, entry in old.items() if _same_times(entry.label, source.ready[row])}
        if replaced := len(old) - len(kept):
            print(f"Your file replaces the stored {kind} of {replaced} episodes.", file=sys.stderr)
    else:
        asked = source.model, source.settings
        kept = {row for row, entry in old.items() if (entry.label.source, entry.settings) == asked}
        if not overwrite:
            kept |= _protected(kind, {row: entry for row, entry in old.items() if row not in kept})
    return [row for row in rows if row not in kept]


def _protected(kind: str, others: Mapping[int, Entry]) -> set[int]:
    if paid := _from(MODEL_LABELLED, others):
        entry = others[paid[0]]
        raise DreamAvoidError(
            f"The {kind} of {len(paid)} episodes are already {entry.label.source}, with {entry.settings}. "
            "Add --overwrite to replace them, or choose another --out."
        )
    if own := _from(FROM_FILE, others):
        print(f"Keeping your own {kind} for {len(own)} episodes; --overwrite replaces them.", file=sys.stderr)
    return set(own)


def _from(prefix: str, entries: Mapping[int, Entry]) -> Sequence[int]:
    return [row for row, entry in entries.items() if entry.label.source.startswith(prefix)]


def _same_times(old: object, new: Times) -> bool:
    return isinstance(old, Times) and np.array_equal([old.onsets, old.contacts], [new.onsets, new.contacts])
