"""`python -m benchmarks.simplerenv`."""

import sys
from dataclasses import dataclass, replace
from pathlib import Path

import tyro

from benchmarks.simplerenv import ENV_ID
from benchmarks.simplerenv.assets import PUBLISHED
from benchmarks.simplerenv.checks import USUAL_POLICY, findings
from benchmarks.simplerenv.renderer import require_ray_tracing, vulkan_device
from benchmarks.simplerenv.robots import ROBOTS
from benchmarks.simplerenv.tasks import EPISODES, STEP_LIMIT, has_drawer, parse_tasks, suite_of
from dreamavoid_gym.checks import examine
from dreamavoid_gym.cli.benchmark import Benchmark
from dreamavoid_gym.cli.main import run_command
from dreamavoid_gym.errors import DreamAvoidError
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
    rounds=1,
    siblings=0,
)


@dataclass(kw_only=True)
class Simpler(Benchmark):
    """Compare methods in SimplerEnv, first training any checkpoint that is missing."""

    tasks: str | None = None
    """Tasks such as bridge/stack_cube or suites (bridge, fractal), joined by commas; or all. By default, all the
    tasks of the robots that the policy can drive."""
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
        from benchmarks.simplerenv.policies import drivable, on_protocol
        from dreamavoid_gym.evaluation.setup import Task

        names, suites = parse_tasks("all" if self.tasks is None else self.tasks), dict[str, list[Task]]()
        for name in names:
            options = {"task": name, "max_steps": self.max_steps, "raster": self.raster}
            suites.setdefault(suite_of(name), []).append(Task(name, ENV_ID, options, PAPER_PROPOSALS["simplerenv"]))
        given = {"bridge": self.policy, "fractal": self.fractal_policy or self.policy}
        specs = {suite: on_protocol(given[suite], self.recipe.replan or ROBOTS[suite].replan) for suite in suites}
        self._check(names, [given[suite] for suite in suites])
        for suite in drivable(specs, all_needed=bool(self.tasks or self.fractal_policy)):
            self._for_suite(suite, specs[suite], len(suites) > 1).run_tasks("simplerenv", suites[suite], self.recipe)

    def _check(self, names: list[str], specs: list[str]) -> None:
        """Find now what would otherwise stop the run hours in, at a drawer task or at the second robot."""
        self.method_names()
        found = [finding for spec in dict.fromkeys(specs) for finding in examine("simplerenv", spec)]
        if problems := dict.fromkeys(finding.detail for finding in found if not finding.ok):
            raise DreamAvoidError("\n".join(problems))
        if not self.raster and (drawers := list(filter(has_drawer, names))):
            require_ray_tracing(drawers[0])
            if vulkan_device().is_software:
                print("Without a GPU, the drawer tasks' ray tracing is very slow. See --raster.", file=sys.stderr)
        if (assets := findings()["assets"]) != PUBLISHED:
            print(f"SimplerEnv's assets: {assets}", file=sys.stderr)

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
