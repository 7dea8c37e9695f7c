"""`dreamavoid export`."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Literal

import tyro

from dreamavoid_gym.cli.dataset_flags import DatasetFlags
from dreamavoid_gym.errors import DreamAvoidError


@dataclass(kw_only=True)
class Export(DatasetFlags):
    """Write recorded episodes as a LeRobot dataset."""

    out: Path
    """A new folder. It appears whole or not at all."""
    version: Literal["v3.0", "v2.1"] = "v3.0"
    """LeRobot reads v3.0 since its release 0.4; openpi and GR00T read v2.1."""
    lossless: tyro.conf.FlagCreatePairsOff[bool] = False
    """Store PNG images in place of H.264 videos."""
    dreamdojo: Annotated[int | None, tyro.conf.arg(metavar="REPLAN")] = None
    """Write what DreamDojo's post-training reads, for a policy that runs this many actions of each chunk."""

    def run(self) -> None:
        from dreamavoid_gym.data.dataset import open_dataset
        from dreamavoid_gym.data.readers.discovery import require_pyarrow

        self.check_outside(self.out)
        require_pyarrow()
        from dreamavoid_gym.data.export import export_lerobot

        dataset = open_dataset(*self.datasets, **self.hints)
        if self.dreamdojo is None:
            out = export_lerobot(dataset, self.out, self.version, self.lossless)
        elif self.lossless:
            raise DreamAvoidError("DreamDojo reads only videos, so --dreamdojo takes no --lossless.")
        else:
            from dreamavoid_gym.data.export.dreamdojo import export_dreamdojo  # It loads torch.

            out = export_dreamdojo(dataset, self.out, self.dreamdojo, self.hints["cameras"])
        print(f"{len(dataset)} episodes in {out}")
