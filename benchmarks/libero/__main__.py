"""`python -m benchmarks.libero`."""

from dataclasses import dataclass

import tyro

from benchmarks.libero import ENV_ID
from benchmarks.libero.tasks import parse_tasks
from dreamavoid_gym.cli.benchmark import Benchmark
from dreamavoid_gym.cli.main import run_command
from dreamavoid_gym.learning.recipe import Recipe
from dreamavoid_gym.proposer.defaults import PAPER_PROPOSALS

# The protocol replans every 5 of 10 actions. A step costs forty times a built-in task's, hence fewer episodes.
RECIPE = Recipe(
    demonstrations=50,
    rollouts=30,
    explorations=120,
    validations=20,
    replan=5,
    dream_frames=1,
    policy_steps=4000,
    evaluator_steps=1500,
    perception_steps=3000,
)


@dataclass(kw_only=True)
class Libero(Benchmark):
    """Compare methods in LIBERO, first training any checkpoint that is missing."""

    tasks: str
    """Tasks such as object/0 or suites (spatial, object, goal, 10), joined by commas; or all."""
    episodes: int = 50
    """Episodes for each task and method. A task has 50 initial states."""
    recipe: tyro.conf.OmitArgPrefixes[Recipe] = RECIPE

    def run(self) -> None:
        from benchmarks.libero.loading import check_installation
        from dreamavoid_gym.evaluation.setup import Task

        fast_images = self.policy == "small"
        tasks = [
            Task(
                name,
                ENV_ID,
                {"task": name, "fast_images": fast_images},
                PAPER_PROPOSALS[f"libero/{name.split('/')[0]}"],
            )
            for name in parse_tasks(self.tasks)
        ]
        check_installation()
        self.run_tasks("libero", tasks, self.recipe)


if __name__ == "__main__":
    run_command(Libero, prog="python -m benchmarks.libero")
