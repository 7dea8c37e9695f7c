"""`dreamavoid annotate`."""

import sys
from dataclasses import dataclass
from pathlib import Path

import tyro

from dreamavoid_gym.cli.dataset_flags import DatasetFlags
from dreamavoid_gym.cli.printing import show
from dreamavoid_gym.data.annotation_request import Request
from dreamavoid_gym.vlms.patience import Patience


@dataclass(kw_only=True)
class Annotate(DatasetFlags):
    """Label recorded episodes with onsets, contacts and progress. Nothing is sent unless you name a service."""

    out: Path
    """Gets the labels, onsets.csv and contact-sheet.html. Running again with the same one resumes."""
    request: tyro.conf.OmitArgPrefixes[tyro.conf.FlagCreatePairsOff[Request]]
    patience: tyro.conf.OmitArgPrefixes[Patience]

    def run(self) -> None:
        from dreamavoid_gym.data.annotation.annotate import annotate
        from dreamavoid_gym.data.annotation.contact_sheet import CONTACT_SHEET
        from dreamavoid_gym.data.annotation.gathering import describe
        from dreamavoid_gym.data.dataset import open_dataset

        show(describe(annotate(open_dataset(*self.datasets, **self.hints), self.out, self.request, self.patience)))
        if self.request.sheet_episodes:
            print(f"Check them in {self.out / CONTACT_SHEET}", file=sys.stderr)
