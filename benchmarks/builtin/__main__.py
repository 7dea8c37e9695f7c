"""`python -m benchmarks.builtin`."""

from dataclasses import dataclass

from dreamavoid_gym.cli.benchmark import Benchmark
from dreamavoid_gym.cli.main import run_command
from dreamavoid_gym.envs import BUILTIN_TASKS
from dreamavoid_gym.learning.recipe import Recipe
from dreamavoid_gym.methods import check_name


@dataclass(kw_only=True)
class Builtin(Benchmark):
    """Compare methods on the built-in PiperX tasks."""

    tasks: str = "all"
    """Names joined by commas, or all."""

    def run(self) -> None:
        from dreamavoid_gym.evaluation.setup import Task

        names = BUILTIN_TASKS if self.tasks == "all" else dict.fromkeys(map(str.strip, self.tasks.split(",")))
        tasks = [Task(name, BUILTIN_TASKS[check_name("task", name, BUILTIN_TASKS)]) for name in names]
        self.run_tasks("builtin", tasks, Recipe())


if __name__ == "__main__":
    run_command(Builtin, prog="python -m benchmarks.builtin")
