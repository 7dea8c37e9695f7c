"""onsets.csv: the stored times as a spreadsheet, which the user may correct and hand back."""

import csv
import hashlib
import io
import sys
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from dreamavoid_gym.data.annotation.labels import Labels
from dreamavoid_gym.data.dataset import Recording
from dreamavoid_gym.errors import DreamAvoidError
from dreamavoid_gym.files import whole
from dreamavoid_gym.reporting.exports import inert


class OnsetTable:
    def __init__(self, folder: Path) -> None:
        self.path, self._seal = folder / "onsets.csv", folder / ".onsets.sha256"
        self._found = self._digest()
        ours = self._seal.read_text("latin-1").split() if self._seal.exists() else []
        self._edited = self._found not in ("", *ours)

    def check_unedited(self, onsets: str | None) -> None:
        """Refuse to go on if corrections would be lost, unless they are what --onsets names."""
        handed_back = onsets is not None and Path(onsets).resolve() == self.path.resolve()
        if self._edited and not handed_back:
            raise DreamAvoidError(
                f"{self.path} has changes of yours. Give --onsets {self.path} to take them in, or move the file away."
            )

    def write(self, dataset: Sequence[Recording], labels: Sequence[Labels]) -> None:
        if self._digest() not in (self._found, ""):
            raise DreamAvoidError(
                f"{self.path} was edited during this run, so it is left as it is. The labels are kept."
            )
        text = io.StringIO()
        writer = csv.writer(text, lineterminator="\n")
        writer.writerow(["episode", "stage", "onset_frame", "contact_frame", "source"])
        for recording, own in zip(dataset, labels, strict=True):
            for stage, times in enumerate(zip(own.onsets, own.contacts, strict=True), 1):
                frames = [int(time) if np.isfinite(time) else "" for time in times]
                writer.writerow([inert(recording.name), stage, *frames, inert(own.onset_source)])
        content = text.getvalue().encode("utf-8-sig")
        if self._edited and self.path.exists():  # Its notes and other columns are in no label.
            with whole(kept := self.path.with_name(f"onsets-yours-{self._found[:8]}.csv")) as draft:
                draft.write_bytes(self.path.read_bytes())
            print(f"Your version of {self.path.name} is kept as {kept}.", file=sys.stderr)
        with whole(self._seal) as draft:  # Both, in case the run is killed between the two files.
            draft.write_text(f"{self._found} {hashlib.sha256(content).hexdigest()}")
        with whole(self.path) as draft:
            draft.write_bytes(content)

    def _digest(self) -> str:
        return hashlib.sha256(self.path.read_bytes()).hexdigest() if self.path.exists() else ""
