"""`python -m benchmarks.simplerenv`."""

from dataclasses import dataclass, replace
from pathlib import Path

import tyro

from benchmarks.simplerenv import ENV_ID
from benchmarks.simplerenv.checks import USUAL_POLICY
from benchmarks.simplerenv.robots import ROBOTS
from benchmarks.simplerenv.tasks import EPISODES, STEP_LIMIT, parse_tasks, suite_of
from dreamavoid_gym.cli.benchmark import Benchmark
from dreamavoid_gym.cli.main import run_command
from dreamavoid_gym.learning.recipe import Recipe
from dreamavoid_gym.proposer.defaults import PAPER_PROPOSALS

# Every step of an episode waits for a large policy, hence few episodes.
RECIPE = Recipe(
    demonstrations=20,
    rollouts=30,
    explorations=120,
    validations=20,
    dream_frames=1,
    evaluator_steps=1500,
    perception_steps=3000,
)


@dataclass(kw_only=True)
class Simpler(Benchmark):
    """Compare methods in SimplerEnv, first training any checkpoint that is missing."""

    tasks: str = "all"
    """Tasks such as bridge/stack_cube or suites (bridge, fractal), joined by commas; or all."""
    policy: str = USUAL_POLICY
    """A server, or any other policy that `dreamavoid eval` takes."""
    fractal_policy: str | None = None
    """The policy for the Fractal tasks, if --policy serves only the Bridge tasks' robot."""
    episodes: int = EPISODES
    """Episodes for each task and method."""
    max_steps: int = STEP_LIMIT
    """The step limit. Any but the default leaves the published protocol."""
    raster: bool = False
    """Draw the drawer tasks without ray tracing. This leaves the published protocol, but is fast without a GPU."""
    recipe: tyro.conf.OmitArgPrefixes[Recipe] = RECIPE

    def run(self) -> None:
        from benchmarks.simplerenv.policies import check_policies, with_replan
        from dreamavoid_gym.evaluation.setup import Task

        suites: dict[str, list[Task]] = {}
        for name in parse_tasks(self.tasks):
            options = {"task": name, "max_steps": self.max_steps, "raster": self.raster}
            suites.setdefault(suite_of(name), []).append(Task(name, ENV_ID, options, PAPER_PROPOSALS["simplerenv"]))
        given = {"bridge": self.policy, "fractal": self.fractal_policy or self.policy}
        specs = {suite: with_replan(given[suite], self.recipe.replan or ROBOTS[suite].replan) for suite in suites}
        check_policies(specs)
        for suite, tasks in suites.items():
            self._for_suite(suite, specs[suite], len(suites) > 1).run_tasks("simplerenv", tasks, self.recipe)

    def _for_suite(self, suite: str, spec: str, in_subfolder: bool) -> "Simpler":
        """The robots have different policies and are reported apart, so each gets a run of its own."""
        if not in_subfolder:
            return replace(self, policy=spec)
        checkpoint = self.checkpoint
        if checkpoint and (earlier := Path(checkpoint, suite, "training")).is_dir():
            checkpoint = earlier
        return replace(self, policy=spec, out=self.out and self.out / suite, checkpoint=checkpoint)


if __name__ == "__main__":
    run_command(Simpler, prog="python -m benchmarks.simplerenv")
