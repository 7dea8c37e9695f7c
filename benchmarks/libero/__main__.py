"""`python -m benchmarks.libero`."""

from dataclasses import dataclass

import tyro

from benchmarks.libero import ENV_ID
from benchmarks.libero.checks import USUAL_POLICY
from benchmarks.libero.tasks import parse_tasks, split_task
from dreamavoid_gym.cli.benchmark import Benchmark
from dreamavoid_gym.cli.main import run_command
from dreamavoid_gym.learning.recipe import Recipe
from dreamavoid_gym.proposer.defaults import PAPER_PROPOSALS

STOCK_KEYS = {"observation/image": "front", "observation/wrist_image": "wrist", "observation/state": "state"}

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
    rounds=1,
    siblings=0,
)


@dataclass(kw_only=True)
class Libero(Benchmark):
    """Compare methods in LIBERO, first training any checkpoint that is missing."""

    tasks: str = "all"
    """Tasks such as object/0 or suites (spatial, object, goal, 10), joined by commas; or all."""
    policy: str = USUAL_POLICY
    """A server, small (for the object suite), or any other policy that `dreamavoid eval` takes."""
    episodes: int = 50
    """Episodes for each task and method. A task has 50 initial states."""
    recipe: tyro.conf.OmitArgPrefixes[Recipe] = RECIPE

    def run(self) -> None:
        from dreamavoid_gym.evaluation.setup import Task

        tasks = []
        for name in parse_tasks(self.tasks):
            options = {"task": name, "fast_images": self.policy == "small"}
            tasks.append(Task(name, ENV_ID, options, PAPER_PROPOSALS[f"libero/{split_task(name)[0]}"], STOCK_KEYS))
        self.run_tasks("libero", tasks, self.recipe)


if __name__ == "__main__":
    run_command(Libero, prog="python -m benchmarks.libero")
