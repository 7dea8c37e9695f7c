"""`python -m benchmarks.builtin`."""

from dataclasses import dataclass

import tyro

from dreamavoid_gym.cli.benchmark import Benchmark
from dreamavoid_gym.cli.main import run_command
from dreamavoid_gym.envs import BUILTIN_TASKS
from dreamavoid_gym.learning.recipe import Recipe
from dreamavoid_gym.methods import check_name
from dreamavoid_gym.proposer.defaults import PAPER_PROPOSALS

RECIPE = Recipe()


@dataclass(kw_only=True)
class Builtin(Benchmark):
    """Compare methods on the built-in PiperX tasks."""

    tasks: str = "all"
    """Names joined by commas, or all."""
    recipe: tyro.conf.OmitArgPrefixes[Recipe] = RECIPE

    def run(self) -> None:
        from dreamavoid_gym.evaluation.setup import Task

        names = BUILTIN_TASKS if self.tasks == "all" else dict.fromkeys(map(str.strip, self.tasks.split(",")))
        env_ids = {name: BUILTIN_TASKS[check_name("task", name, BUILTIN_TASKS)] for name in names}
        tasks = [Task(name, env_id, proposal=PAPER_PROPOSALS[f"piperx/{name}"]) for name, env_id in env_ids.items()]
        self.run_tasks("builtin", tasks, self.recipe)


if __name__ == "__main__":
    run_command(Builtin, prog="python -m benchmarks.builtin")
