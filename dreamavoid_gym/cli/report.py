"""`dreamavoid report`."""

import json
import sys
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

import tyro


@dataclass
class Report:
    """Compare methods: success rates with 95% intervals, significance tests, and the cost of intervening."""

    source: Annotated[tyro.conf.Positional[Path], tyro.conf.arg(metavar="RUN_DIR|TRIALS.csv")]
    """A run folder, or a CSV (up to 32 MB) of task,method,success (and seed) or task,method,successes,trials."""

    reference: Annotated[str | None, tyro.conf.arg(metavar="METHOD", help_behavior_hint="(default: base)")] = None
    """The method that the others are compared with."""

    json: tyro.conf.FlagCreatePairsOff[bool] = False
    """Print JSON instead of tables."""

    def run(self) -> None:
        from dreamavoid_gym.reporting.summary import format_report, summarise_source

        summary = summarise_source(self.source, self.reference)
        text = json.dumps(summary, indent=1, allow_nan=False) if self.json else format_report(summary)
        encoding = sys.stdout.encoding or "utf-8"  # It may lack the letters of a task's name.
        print(text.encode(encoding, "backslashreplace").decode(encoding))
