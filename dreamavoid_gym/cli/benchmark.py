"""What every `python -m benchmarks...` command does once it knows its tasks."""

import sys
from contextlib import closing
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any
from urllib.parse import urlencode

from dreamavoid_gym.checks import examine
from dreamavoid_gym.cli.flags import RunFlags, folder_name
from dreamavoid_gym.errors import DreamAvoidError
from dreamavoid_gym.learning.recipe import Recipe
from dreamavoid_gym.methods import preset
from dreamavoid_gym.seeds import evaluation_seeds

if TYPE_CHECKING:
    from dreamavoid_gym.evaluation.setup import Task


@dataclass(kw_only=True)
class Benchmark(RunFlags):
    checkpoint: Path | None = None
    """A checkpoint for one task, or an earlier run's training/ folder for several. By default one is learned."""
    training_seed: int | None = None
    """Learn with this seed, from 0 to 199. A built-in task then gets a new checkpoint around its shipped policy."""

    def run_tasks(self, name: str, tasks: "list[Task]", recipe: Recipe) -> None:
        """Check the simulator and the server, learn the checkpoints that are missing, and evaluate each task."""
        from dreamavoid_gym.evaluation.setup import Setup
        from dreamavoid_gym.learning.pipeline import train

        self.method_names(), evaluation_seeds(self.seed, self.episodes)  # Refuse a typo before training.
        if problems := [finding.detail for finding in examine(name, self.policy) if not finding.ok]:
            raise DreamAvoidError("\n".join(problems))
        tasks = [replace(task, replan=recipe.replan) for task in tasks]
        spec, home = self._with_stock_keys(tasks[0]), self.default_home(name)
        home = home if self.training_seed is None else home / f"training-seed-{self.training_seed}"
        checkpoints = {task.name: self._ready_checkpoint(task, len(tasks)) for task in tasks}
        if any(checkpoints.values()):
            self._note_unused_options(recipe)
        if self.policy == "small" or any(preset(method).is_learned for method in self.method_names()):
            training = (self.out or home) / "training"
            lacking = [Setup(task, spec, None) for task in tasks if not checkpoints[task.name]]
            folders = {setup.task.name: self.training_folder(setup, home) for setup in lacking}
            if not all((folder / "checkpoint").exists() for folder in folders.values()):
                recipe.check_rivals(self.method_names())
            self._print_plan(
                [name for name in folders if not (folders[name] / "checkpoint").exists()], recipe, training
            )
            for task in (task for task in tasks if task.name in folders):
                checkpoints[task.name] = train(
                    task, spec, folders[task.name], recipe, self.training_seed or 0, self.pool, self._shipped(task)
                )
        setups = [Setup(task, spec, checkpoints[task.name]) for task in tasks]
        self.run_and_report(setups, home / folder_name("_".join(task.name for task in tasks))[:120])

    def _with_stock_keys(self, task: "Task") -> str:
        """openpi's own server does not tell its inputs, but a benchmark knows those of its published checkpoints."""
        from dreamavoid_gym.policies.loading import load_policy
        from dreamavoid_gym.serving.websocket_client import OpenpiServerPolicy

        if not (task.stock_keys and self.policy.startswith(("ws://", "wss://"))) or "keys." in self.policy:
            return self.policy
        policy: Any = load_policy(self.policy)
        with closing(policy):
            if not isinstance(policy, OpenpiServerPolicy):
                return self.policy
        options = {f"keys.{key}": source for key, source in task.stock_keys.items()} | {"layout": task.stock_layout}
        address, _, own = self.policy.partition("?")
        return f"{address}?{'&'.join(filter(None, [urlencode(options, safe='/[:],'), own]))}"

    def _shipped(self, task: "Task") -> Path | None:
        from dreamavoid_gym.checkpoint import shipped_checkpoint
        from dreamavoid_gym.envs import BUILTIN_TASKS

        shipped = self.policy == "small" and task.env_id in BUILTIN_TASKS.values()
        return shipped_checkpoint(task.env_id) if shipped else None

    def _ready_checkpoint(self, task: "Task", tasks: int) -> Path | None:
        if self.checkpoint is None:
            return self._shipped(task) if self.training_seed is None else None
        own = self.checkpoint / folder_name(task.name) / "checkpoint"
        if tasks > 1 and not own.is_dir():
            raise DreamAvoidError(f"A checkpoint serves one task and --tasks names {tasks}, but there is no {own}.")
        return own if own.is_dir() else self.checkpoint

    def _note_unused_options(self, recipe: Recipe) -> None:
        usual = vars(getattr(type(self), "recipe", recipe))
        if given := [f"--{name.replace('_', '-')}" for name, value in vars(recipe).items() if value != usual[name]]:
            print(
                f"Note: the checkpoint keeps its own settings. Only training reads {', '.join(given)}.", file=sys.stderr
            )

    def _print_plan(self, untrained: list[str], recipe: Recipe, folder: Path) -> None:
        if untrained:
            shortcut = "" if self.policy == "small" else " --methods base needs no checkpoint."
            print(
                f"No checkpoint for {', '.join(untrained)}. The plan, for each of them:\n"
                f"  1. Record {recipe.demonstrations} successes, from the task's script or else from the policy.\n"
                f"  2. Record {recipe.rollouts + recipe.explorations} rollouts of the policy, and learn from them.\n"
                f"  3. Validate on {recipe.validations} seeds, several times. No seed or scene so far is a test's.\n"
                f"  4. Test {', '.join(self.method_names())} on {self.episodes} episodes each.\n"
                f"Work is kept in {folder}, and the same command resumes.{shortcut}",
                file=sys.stderr,
            )
