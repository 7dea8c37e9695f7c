"""`python -m benchmarks.builtin.annotators`: annotated onsets against the simulator's contacts."""

import json
from collections.abc import Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import tyro

from dreamavoid_gym.cli.main import run_command
from dreamavoid_gym.cli.worker_flags import WorkerFlags
from dreamavoid_gym.data.annotation_request import Request
from dreamavoid_gym.envs import BUILTIN_TASKS
from dreamavoid_gym.learning.recipe import Recipe
from dreamavoid_gym.methods import check_name
from dreamavoid_gym.seeds import evaluation_seeds

FPS = 30
STAGES = {  # For a model alone: signals are told nothing about a task.
    "cup": ("the fingertips come down around the cup's rim", "the cup's base enters the sleeve"),
    "charger": ("the charger's pins touch the socket",),
    "cap": ("the right gripper's fingers reach the bottle's cap",),
    "screw": ("the screw's tip touches the box",),
}


@dataclass(kw_only=True)
class Annotators(WorkerFlags):
    """Record episodes on test seeds, annotate them, and count the onsets in the second before the true contact."""

    out: Path = Path("runs/annotators")
    """Gets the episodes and labels. Running again with the same one resumes."""
    onsets: str = "signals"
    """signals, gemini[:MODEL] or vlm:REPO_OR_DIR."""
    tasks: str = "all"
    """Names joined by commas, or all."""
    episodes: int = 100
    """Seeds for each task, played once by its script (whose failures are no demonstrations) and once by its policy."""
    rollouts: bool = True
    """Whether the policy plays."""
    seed: int = 0
    """The first test seed."""
    json: tyro.conf.FlagCreatePairsOff[bool] = False
    """Print JSON instead of a table."""

    def run(self) -> None:
        names = BUILTIN_TASKS if self.tasks == "all" else dict.fromkeys(map(str.strip, self.tasks.split(",")))
        tasks = [check_name("task", name, BUILTIN_TASKS) for name in names]
        with closing(self.pool):
            rows = [row for task in tasks for row in self._measure(task)]
        print(json.dumps({"annotator": self.onsets, "rows": rows}, indent=1) if self.json else table(rows))

    def _measure(self, task: str) -> Iterator[dict[str, Any]]:
        from dreamavoid_gym.checkpoint import shipped_checkpoint
        from dreamavoid_gym.data.annotation.annotate import annotate
        from dreamavoid_gym.data.dataset import open_dataset
        from dreamavoid_gym.data.progress.curve import simulated
        from dreamavoid_gym.evaluation.setup import Setup, Task
        from dreamavoid_gym.learning.collection import Collector, demonstrator, policy_alone

        setup = Setup(Task(task, BUILTIN_TASKS[task]), "small", shipped_checkpoint(BUILTIN_TASKS[task]))
        watched = self.onsets != "signals"
        folder, period = (self.out / "filmed" / task, 3) if watched else (self.out / "unfilmed" / task, 10**6)
        request = Request(self.onsets, stages=STAGES[task] if watched else (), overwrite=True, sheet_episodes=0)
        for kind in ("demonstrations", "rollouts")[: 1 + self.rollouts]:
            actor = policy_alone if kind == "rollouts" else demonstrator
            collector = Collector(setup, actor, folder / kind, period, frozenset([0]))
            played = open_dataset(*collector.collect(evaluation_seeds(self.seed, self.episodes), self.pool), fps=FPS)
            if recordings := [each for each in played if each.success or kind == "rollouts"]:
                labels = annotate(recordings, folder / f"{kind}-labels", request)
                truths = np.array([simulated(each).contact_steps() for each in recordings])
                found = np.array([own.onsets for own in labels]), np.array([own.contacts for own in labels])
                yield {"task": task, "kind": kind, "episodes": len(recordings)} | score(*found, truths)


def score(onsets: np.ndarray, contacts: np.ndarray, truths: np.ndarray) -> dict[str, Any]:
    """All are (episodes, stages). A contact without an onset is a miss, and so is an onset without a contact."""
    stages = max(onsets.shape[1], truths.shape[1])
    onsets, contacts, truths = (
        np.pad(times.astype(float), ((0, 0), (0, stages - times.shape[1])), constant_values=np.inf)
        for times in (onsets, contacts, truths)
    )
    both = np.isfinite(onsets) & np.isfinite(truths)
    leads, errors = (truths[both] - onsets[both]) / FPS, abs(truths[both] - contacts[both]) / FPS
    return {
        "inside": int(((leads > 0) & (leads <= Recipe.onset_seconds)).sum()),
        "onsets": int((np.isfinite(onsets) | np.isfinite(truths)).sum()),
        "median_lead_seconds": float(np.median(leads)) if both.any() else None,
        "median_contact_error_seconds": float(np.median(errors)) if both.any() else None,
    }


def table(rows: Sequence[dict[str, Any]]) -> str:
    from dreamavoid_gym.reporting.cells import align, bounds, number, share
    from dreamavoid_gym.reporting.statistics import wilson_interval

    lines = [["", "episodes", "onsets in the window", "95% interval", "median lead", "median contact error"]]
    for row in rows:
        counts = row["inside"], row["onsets"]
        seconds = (number(row[f"median_{key}_seconds"], "{:.2f} s") for key in ("lead", "contact_error"))
        interval = bounds(wilson_interval(*counts), row["onsets"])
        lines.append([f"{row['task']} {row['kind']}", str(row["episodes"]), share(*counts), interval, *seconds])
    return align(lines)


if __name__ == "__main__":
    run_command(Annotators, prog="python -m benchmarks.builtin.annotators")
