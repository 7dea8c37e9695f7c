"""`python -m benchmarks.builtin`."""

from dataclasses import dataclass

import tyro

from dreamavoid_gym.cli.benchmark import Benchmark
from dreamavoid_gym.cli.main import run_command
from dreamavoid_gym.envs import BUILTIN_TASKS
from dreamavoid_gym.learning.recipe import Recipe
from dreamavoid_gym.methods import check_name
from dreamavoid_gym.proposer.defaults import PAPER_PROPOSALS, Proposal

RECIPE = Recipe()


@dataclass(kw_only=True)
class Builtin(Benchmark):
    """Compare methods on the built-in PiperX tasks."""

    tasks: str = "all"
    """Names joined by commas, or all."""
    methods: str = ""
    """As for `dreamavoid eval`. By default all,controls with the shipped checkpoints, and else base,dreamavoid."""
    recipe: tyro.conf.OmitArgPrefixes[Recipe] = RECIPE

    def run(self) -> None:
        from dreamavoid_gym.evaluation.setup import Task

        small = self.policy == "small"
        shipped = small and self.checkpoint is None and self.training_seed is None
        self.methods = self.methods or ("all,controls" if shipped else Benchmark.methods)
        names = BUILTIN_TASKS if self.tasks == "all" else dict.fromkeys(map(str.strip, self.tasks.split(",")))
        env_ids = {name: BUILTIN_TASKS[check_name("task", name, BUILTIN_TASKS)] for name in names}
        # The paper's numbers are for its π0.5.
        proposals = {name: Proposal() if small else PAPER_PROPOSALS[f"piperx/{name}"] for name in names}
        self.run_tasks("builtin", [Task(name, env_ids[name], proposal=proposals[name]) for name in names], self.recipe)


if __name__ == "__main__":
    run_command(Builtin, prog="python -m benchmarks.builtin")
