"""A labels folder: a small JSON file for each recording and kind, found again by the recording's content."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from dreamavoid_gym.data.annotation.labels import Times
from dreamavoid_gym.data.dataset import Recording
from dreamavoid_gym.data.progress.curve import Curve
from dreamavoid_gym.data.twins import fingerprint
from dreamavoid_gym.errors import DreamAvoidError
from dreamavoid_gym.files import read_json, write_json

LABELS_FORMAT = 1
KINDS = ("outcomes", "onsets", "progress")


@dataclass(frozen=True)
class Outcome:
    success: bool
    source: str


@dataclass(frozen=True)
class Entry:
    label: Any  # An Outcome, Times or Curve, by its kind.
    settings: Mapping[str, Any]  # What else the label depends on.
    basis: Mapping[str, Any] = field(default_factory=dict)  # The episode's `fps` and `success` when it was labelled.


class Store:
    """Labels follow their episodes when a dataset is moved, renamed, mixed with another or exported."""

    def __init__(self, folder: Path, recordings: Sequence[Recording]) -> None:
        self.folder, self._recordings, self._keys = folder, recordings, []
        seen: Counter[str] = Counter()
        for recording in recordings:
            digest = fingerprint(recording.states(), recording.actions())
            seen[digest] += 1
            self._keys.append(f"{digest}-{seen[digest]}")

    def read(self, kind: str) -> dict[int, Entry]:
        """Return the entries that there are, by row of the dataset."""
        paths = {row: self._path(kind, row) for row in range(len(self._keys))}
        return {row: _entry(kind, path, self._recordings[row].length) for row, path in paths.items() if path.exists()}

    def write(self, kind: str, row: int, entry: Entry) -> None:
        label = {key: _listed(value) for key, value in vars(entry.label).items()}
        content = {"episode": self._recordings[row].name, **vars(entry), "label": label}
        write_json(self._path(kind, row), content, LABELS_FORMAT, indent=None)

    def _path(self, kind: str, row: int) -> Path:
        return self.folder / kind / f"{self._keys[row]}.json"


def _listed(value: Any) -> Any:
    if not isinstance(value, np.ndarray):
        return value
    return [round(number, 6) if np.isfinite(number) else None for number in value.tolist()]


def _entry(kind: str, path: Path, length: int) -> Entry:
    content = read_json(path, LABELS_FORMAT)
    try:
        fields = {
            key: np.array([np.inf if number is None else number for number in value], float)
            if isinstance(value, list)
            else value
            for key, value in content["label"].items()
        }
        label = dict(zip(KINDS, (Outcome, Times, Curve), strict=True))[kind](**fields)
        entry = Entry(label, content["settings"], content.get("basis", {}))
        if not (_is_sound(label, length) and _has_sound_numbers(entry)):
            raise ValueError(f"a value has the wrong type, or does not fit an episode of {length} frames")
        return entry
    except (AttributeError, KeyError, OverflowError, TypeError, ValueError) as error:
        raise DreamAvoidError(f"{path} is damaged ({error!r:.200}). Delete it, and annotate again.") from error


def _is_sound(label: Outcome | Times | Curve, length: int) -> bool:
    if not isinstance(label.source, str):
        return False
    if isinstance(label, Outcome):
        return isinstance(label.success, bool)
    if isinstance(label, Curve):
        curves = [label.progress] if label.chances is None else [label.progress, label.chances]
        return all(curve.shape == (length + 1,) and (abs(curve) < 1e9).all() for curve in curves)
    times = np.stack([label.onsets, label.contacts])
    return times.ndim == 2 and times.size > 0 and bool(((times >= 0) & (times <= length) | (times == np.inf)).all())


def _has_sound_numbers(entry: Entry) -> bool:
    """Those that are computed with again."""
    rates = entry.basis.get("fps", 1), entry.settings.get("lead_seconds", 1)
    return all(0 < rate < 1e9 for rate in rates) and all(type(at) is int for at in entry.settings.get("grippers", ()))
