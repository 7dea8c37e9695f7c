"""Fitting a policy to the protocol, before hours are spent on the first robot's tasks."""

from collections.abc import Mapping
from urllib.parse import parse_qs

import numpy as np

from benchmarks.simplerenv.robots import ROBOTS
from dreamavoid_gym.checks import examine
from dreamavoid_gym.errors import DreamAvoidError
from dreamavoid_gym.policies.loading import SMALL, load_policy
from dreamavoid_gym.wrapper import DreamAvoidWrapper

_SOME_HAND = np.array([0.3, 0, 0.1, 0.7, 0, 0.7, 0, 1])


def with_replan(spec: str, steps: int) -> str:
    """Return a SPEC that runs `steps` of each chunk, unless it says otherwise. A GR00T policy would run 8."""
    address, _, query = spec.partition("?")
    if spec == SMALL:
        raise DreamAvoidError("The small policy learns from a scripted demonstrator, and SimplerEnv has none.")
    if spec.startswith("python:"):  # It takes no options.
        if load_policy(spec).replan is None:
            raise DreamAvoidError(f"{spec} must say how many actions of a chunk to run: set its replan to {steps}.")
        return spec
    return spec if "replan" in parse_qs(query) else f"{address}?{query}{'&' * bool(query)}replan={steps}"


def check_policies(specs: Mapping[str, str]) -> None:
    """Where both suites will run, ask each one's policy for a chunk. A single suite finds a misfit at once."""
    if len(specs) < 2:
        return
    for suite, spec in specs.items():
        if problems := [finding.detail for finding in examine("simplerenv", spec) if not finding.ok]:
            raise DreamAvoidError("\n".join(problems))
        robot, policy = ROBOTS[suite], load_policy(spec)
        blank = {robot.image_key: np.zeros((*robot.image_size, 3), np.uint8), **robot.senses(_SOME_HAND, "pick it up")}
        try:
            DreamAvoidWrapper(policy, method="base")(blank)
        except DreamAvoidError as error:
            raise DreamAvoidError(
                f"{error}\n{spec.partition('?')[0]} cannot run the {suite} tasks. A GR00T checkpoint drives one robot: "
                "choose --tasks bridge or --tasks fractal, or give both --policy and --fractal-policy."
            ) from error
        finally:
            getattr(policy, "close", tuple)()
