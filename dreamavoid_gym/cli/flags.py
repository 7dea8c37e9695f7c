"""The flags of every command that runs test episodes."""

import sys
import time
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from dreamavoid_gym.cli.printing import show
from dreamavoid_gym.cli.worker_flags import WorkerFlags
from dreamavoid_gym.methods import named_methods

if TYPE_CHECKING:
    from dreamavoid_gym.evaluation.setup import Setup


@dataclass(kw_only=True)
class RunFlags(WorkerFlags):
    episodes: int = 100
    """Episodes for each task and method."""
    policy: str = "small"
    """small, lerobot:REPO_OR_DIR, openpi:CONFIG:DIR, groot:REPO_OR_DIR, ws://HOST:PORT, tcp://HOST:PORT or
    python:MODULE.ATTRIBUTE."""
    checkpoint: Path | None = None
    """A checkpoint folder. The built-in tasks come with one for the small policy."""
    methods: str = "base,dreamavoid"
    """Names joined by commas; all stands for the nine methods, and controls for the three controls.
    python:MODULE.ATTRIBUTE is your own: a dict of the wrapper's keywords."""
    seed: int = 0
    """The first test seed."""
    out: Path | None = None
    """The run folder; by default under runs/. The same command resumes an unfinished run."""

    def method_names(self) -> list[str]:
        return named_methods(self.methods)

    def default_home(self, name: str) -> Path:
        from dreamavoid_gym.evaluation.names import MAX_FILE_NAME, file_name
        from dreamavoid_gym.evaluation.setup import policy_name

        task = folder_name(name)
        task = task if len(task.encode()) <= MAX_FILE_NAME else file_name(task)
        return Path("runs", task, folder_name(policy_name(self.policy))[-100:])

    def training_folder(self, setup: "Setup", home: Path) -> Path:
        """Return where a task's checkpoint is learned. Without --out, each policy behind one name gets its own."""
        from dreamavoid_gym.evaluation.folders import folder_for
        from dreamavoid_gym.seeds import learning_seeds

        folder = (self.out or home) / "training" / folder_name(setup.task.name)
        return folder if self.out else folder_for(folder, [setup], learning_seeds("demonstrations", 0)[0], self.pool)

    def run_and_report(self, setups: "list[Setup]", home: Path) -> None:
        from dreamavoid_gym.evaluation.folders import folder_for
        from dreamavoid_gym.evaluation.runner import complete_run
        from dreamavoid_gym.reporting.report import Report
        from dreamavoid_gym.reporting.summary import format_report
        from dreamavoid_gym.seeds import evaluation_seeds

        methods, seeds = self.method_names(), evaluation_seeds(self.seed, self.episodes)
        started = time.monotonic()
        with closing(self.pool):
            out = self.out or folder_for(home / f"seed-{self.seed}", setups, self.seed, self.pool)
            print(f"Saving episodes in {out}", file=sys.stderr)
            paths = complete_run(setups, methods, seeds, out, self.pool)
        report = Report(out)
        show(format_report(report.summary_of(paths)))
        print(f"\nResults: {out}", flush=True)
        print(f"Report: {report.write_with_films(setups, time.monotonic() - started)}")


def folder_name(text: str) -> str:
    return "".join(letter if letter.isalnum() or letter in "-_" else "-" for letter in text)
