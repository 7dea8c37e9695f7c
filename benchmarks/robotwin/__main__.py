"""`python -m benchmarks.robotwin`."""

from dataclasses import dataclass
from functools import partial

import tyro

from benchmarks.robotwin import ENV_ID
from benchmarks.robotwin.checks import CHECKS, USUAL_POLICY, check_tasks
from benchmarks.robotwin.seeds import split_seed
from benchmarks.robotwin.tasks import parse_tasks
from dreamavoid_gym.cli.benchmark import Benchmark
from dreamavoid_gym.cli.main import run_command
from dreamavoid_gym.learning.recipe import Recipe
from dreamavoid_gym.proposer.defaults import Proposal
from dreamavoid_gym.seeds import evaluation_seeds

STOCK_KEYS = {f"images.{name}": name for name in ("cam_high", "cam_left_wrist", "cam_right_wrist")} | {"state": "state"}
# The paper gives no numbers for RoboTwin. These are its other simulations', with π0.5's horizon for ALOHA.
PROPOSAL = Proposal(noise_level=0.3, candidates=4, horizon=50)
# The paper replans every 25 actions. Every episode also costs an expert's run, hence few of them.
RECIPE = Recipe(
    demonstrations=50, rollouts=30, explorations=120, validations=20, replan=25, dream_frames=1, rounds=1, siblings=0
)


@dataclass(kw_only=True)
class RoboTwin(Benchmark):
    """Compare methods in RoboTwin 2.0, first training any checkpoint that is missing."""

    tasks: str = "all"
    """Any of RoboTwin's tasks, joined by commas; or all, which is the paper's eight."""
    policy: str = USUAL_POLICY
    """A server, or any other policy that `dreamavoid eval` takes."""
    seed: int = 0
    """The first test episode. RoboTwin's own seed S starts at 100000 * S."""
    raster: tyro.conf.FlagCreatePairsOff[bool] = False
    """Draw without ray tracing: faster, but not the published images."""
    recipe: tyro.conf.OmitArgPrefixes[Recipe] = RECIPE

    def run(self) -> None:
        from dreamavoid_gym.evaluation.setup import Task
        from dreamavoid_gym.policies.loading import with_replan

        names = parse_tasks(self.tasks)
        for seed in evaluation_seeds(self.seed, self.episodes):
            split_seed(seed)
        CHECKS["tasks"] = partial(check_tasks, names)  # Other tasks' objects need not be there.
        self.policy = with_replan(self.policy, self.recipe.replan)  # Or it would run its whole chunk.
        options = {"raster": self.raster}
        tasks = [Task(name, ENV_ID, {"task": name, **options}, PROPOSAL, STOCK_KEYS, "chw") for name in names]
        self.run_tasks("robotwin", tasks, self.recipe)


if __name__ == "__main__":
    run_command(RoboTwin, prog="python -m benchmarks.robotwin")
