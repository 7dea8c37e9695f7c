"""`dreamavoid report`."""

import json
import os
import sys
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

import tyro

from dreamavoid_gym.cli.printing import show


@dataclass
class Report:
    """Compare methods: success rates with 95% intervals, significance tests, and the cost of intervening."""

    source: Annotated[tyro.conf.Positional[Path], tyro.conf.arg(metavar="RUN_DIR|TRIALS.csv")]
    """A run folder, or a CSV (up to 32 MB) of task,method,success (and seed) or task,method,successes,trials."""

    reference: Annotated[str | None, tyro.conf.arg(metavar="METHOD", help_behavior_hint="(default: base)")] = None
    """The method that the others are compared with."""

    json: tyro.conf.FlagCreatePairsOff[bool] = False
    """Print JSON instead of tables."""

    out: Annotated[Path | None, tyro.conf.arg(metavar="DIR")] = None
    """Where to write report.html, .csv and .tex. By default a run's own are written again, except with --json."""

    def run(self) -> None:
        from dreamavoid_gym.reporting import report
        from dreamavoid_gym.reporting.summary import format_report

        found = report.Report(self.source, self.reference)
        summary = found.summary
        show(json.dumps(summary, indent=1, allow_nan=False) if self.json else format_report(summary))
        in_place = self.source.is_dir() and not self.json and os.access(self.source, os.W_OK)
        if self.out or in_place:
            print(f"Report: {found.write(self.out or self.source)}", file=sys.stderr)
        elif not self.json:
            print("Add --out DIR for report.html, report.csv and report.tex.", file=sys.stderr)
