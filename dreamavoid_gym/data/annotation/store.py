"""A labels folder: a small JSON file for each recording and kind, found again by the recording's content."""

import hashlib
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from dreamavoid_gym.data.annotation.labels import Times
from dreamavoid_gym.data.dataset import Recording
from dreamavoid_gym.data.progress.curve import Curve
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
        self.folder, self._names, self._keys = folder, [recording.name for recording in recordings], []
        seen: Counter[str] = Counter()
        for recording in recordings:
            digest = hashlib.sha256(recording.states().tobytes() + recording.actions().tobytes()).hexdigest()[:20]
            seen[digest] += 1
            self._keys.append(f"{digest}-{seen[digest]}")

    def read(self, kind: str) -> dict[int, Entry]:
        """Return the entries that there are, by row of the dataset."""
        paths = {row: self._path(kind, row) for row in range(len(self._keys))}
        return {row: _entry(kind, path) for row, path in paths.items() if path.exists()}

    def write(self, kind: str, row: int, entry: Entry) -> None:
        label = {key: _listed(value) for key, value in vars(entry.label).items()}
        content = {"episode": self._names[row], "label": label, "settings": entry.settings, "basis": entry.basis}
        write_json(self._path(kind, row), content, LABELS_FORMAT, indent=None)

    def _path(self, kind: str, row: int) -> Path:
        return self.folder / kind / f"{self._keys[row]}.json"


def _listed(value: Any) -> Any:
    if not isinstance(value, np.ndarray):
        return value
    return [round(number, 6) if np.isfinite(number) else None for number in value.tolist()]


def _entry(kind: str, path: Path) -> Entry:
    content = read_json(path, LABELS_FORMAT)
    try:
        fields = {
            key: np.array([np.inf if number is None else number for number in value], float)
            if isinstance(value, list)
            else value
            for key, value in content["label"].items()
        }
        label = dict(zip(KINDS, (Outcome, Times, Curve), strict=True))[kind](**fields)
        return Entry(label, content["settings"], content.get("basis", {}))
    except (AttributeError, KeyError, TypeError, ValueError) as error:
        raise DreamAvoidError(f"{path} is damaged ({error!r}). Delete it, and annotate again.") from error
