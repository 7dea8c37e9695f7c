"""`dreamavoid diagnose`."""

import json
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

import tyro

from dreamavoid_gym.cli.printing import show
from dreamavoid_gym.cli.worker_flags import WorkerFlags
from dreamavoid_gym.seeds import evaluation_seeds


@dataclass(kw_only=True)
class Diagnose(WorkerFlags):
    """Measure the trigger on test seeds: event precision, phase recall and events per trajectory."""

    folders: Annotated[
        tyro.conf.Positional[list[Path]], tyro.conf.arg(metavar="TRAINING_DIR...", help_behavior_hint="(required)")
    ]
    """Folders that `train` wrote. A checkpoint alone gives the table of thresholds, but no retrained triggers."""
    episodes: int = 200
    """Episodes of the policy alone, for each folder. A training folder keeps them, and resumes."""
    seed: int = 0
    """The first test seed."""
    json: tyro.conf.FlagCreatePairsOff[bool] = False
    """Print JSON instead of tables."""

    def run(self) -> None:
        from dreamavoid_gym.learning.diagnosis import diagnose
        from dreamavoid_gym.reporting.detections import format_diagnoses, summarise_diagnoses

        seeds = evaluation_seeds(self.seed, self.episodes)
        with closing(self.pool):
            summary = summarise_diagnoses(diagnose(self.folders, seeds, self.pool))
        show(json.dumps(summary, indent=1, allow_nan=False) if self.json else format_diagnoses(summary))
