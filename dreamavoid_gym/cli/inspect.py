"""`dreamavoid inspect`."""

import json
import sys
from dataclasses import dataclass

import tyro

from dreamavoid_gym.cli.dataset_flags import DatasetFlags
from dreamavoid_gym.cli.printing import show


@dataclass(kw_only=True)
class Inspect(DatasetFlags):
    """Summarise recorded episodes, and list all that is wrong with them. The exit status is 1 if anything is."""

    quick: tyro.conf.FlagCreatePairsOff[bool] = False
    """Do not decode the images."""
    json: tyro.conf.FlagCreatePairsOff[bool] = False
    """Print JSON."""

    def run(self) -> None:
        from dreamavoid_gym.data.inspection import format_inspection, inspect_dataset
        from dreamavoid_gym.data.readers.findings import Hints

        summary = inspect_dataset(self.datasets, Hints(**self.hints), images=not self.quick)
        show(json.dumps(summary, indent=1) if self.json else format_inspection(summary))
        if problems := summary["problems"]:
            print(f"error: {problems[0]}" + (f" ({len(problems) - 1} more)" if problems[1:] else ""), file=sys.stderr)
            raise SystemExit(1)
