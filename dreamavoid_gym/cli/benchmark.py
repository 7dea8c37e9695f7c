"""What every `python -m benchmarks...` command does once it knows its tasks."""

import sys
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from dreamavoid_gym.cli.flags import RunFlags, folder_name
from dreamavoid_gym.errors import DreamAvoidError
from dreamavoid_gym.learning.recipe import Recipe
from dreamavoid_gym.methods import METHODS
from dreamavoid_gym.seeds import evaluation_seeds

if TYPE_CHECKING:
    from dreamavoid_gym.evaluation.setup import Task


@dataclass(kw_only=True)
class Benchmark(RunFlags):
    def run_tasks(self, name: str, tasks: "list[Task]", recipe: Recipe) -> None:
        """Evaluate each task, first training the checkpoint that it lacks."""
        from dreamavoid_gym.evaluation.setup import Setup

        self.method_names(), evaluation_seeds(self.seed, self.episodes)  # Refuse a typo before training.
        if self.checkpoint and len(tasks) > 1:
            raise DreamAvoidError(f"A checkpoint serves one task, but --tasks names {len(tasks)}.")
        home = self.default_home(name)
        setups = [Setup(task, self.policy, self.checkpoint or self._checkpoint(task, recipe, home)) for task in tasks]
        self.run_and_report(setups, home / folder_name("_".join(task.name for task in tasks))[:120])

    def _checkpoint(self, task: "Task", recipe: Recipe, home: Path) -> Path | None:
        from dreamavoid_gym.checkpoint import shipped_checkpoint
        from dreamavoid_gym.envs import BUILTIN_TASKS
        from dreamavoid_gym.learning.pipeline import train
        from dreamavoid_gym.policies.loading import SMALL

        if self.policy == SMALL and task.env_id in BUILTIN_TASKS.values():
            return shipped_checkpoint(task.env_id)
        if self.policy != SMALL and not any(METHODS[name].is_learned for name in self.method_names()):
            return None
        folder = (self.out or home) / "training" / folder_name(task.name)
        if not (folder / "checkpoint").exists():
            print(f"No checkpoint for {task.name}: training one in {folder}, on seeds no test uses.", file=sys.stderr)
        return train(task, self.policy, folder, recipe, workers=self.workers)
