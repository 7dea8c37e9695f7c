"""Fitting a policy to the protocol, before hours are spent on the first robot's tasks."""

import sys
from collections.abc import Mapping

import numpy as np

from benchmarks.simplerenv.robots import ROBOTS
from dreamavoid_gym.errors import DreamAvoidError
from dreamavoid_gym.policies.loading import SMALL, load_policy, with_replan
from dreamavoid_gym.wrapper import DreamAvoidWrapper

_SOME_HAND = np.array([0.3, 0, 0.1, 0.7, 0, 0.7, 0, 1])
_ONE_ROBOT = (
    "A GR00T checkpoint drives one robot: choose --tasks bridge or --tasks fractal, "
    "or give both --policy and --fractal-policy."
)


def on_protocol(spec: str, steps: int) -> str:
    """Return a SPEC that runs `steps` of each chunk, unless it says otherwise. A GR00T policy would run 8."""
    if spec == SMALL:
        raise DreamAvoidError("The small policy learns from a scripted demonstrator, and SimplerEnv has none.")
    if spec.startswith("python:") and load_policy(spec).replan is None:  # It takes no options.
        raise DreamAvoidError(f"{spec} must say how many actions of a chunk to run: set its replan to {steps}.")
    return with_replan(spec, steps)


def misfit(suite: str, spec: str) -> str | None:
    """Ask a policy for a chunk, and return why it cannot drive a suite's robot, if so."""
    robot, policy = ROBOTS[suite], load_policy(spec)
    blank = {robot.image_key: np.zeros((*robot.image_size, 3), np.uint8), **robot.senses(_SOME_HAND, "pick it up")}
    try:
        size = DreamAvoidWrapper(policy, method="base")(blank).size
    except DreamAvoidError as error:
        return str(error)
    finally:
        getattr(policy, "close", tuple)()
    return None if size == 7 else f"Its actions have {size} numbers, not 7."


def drivable(specs: Mapping[str, str], all_needed: bool) -> list[str]:
    """Return the suites whose policy fits their robot. Unless `all_needed`, the others are left out with a note."""
    misfits = {suite: reason for suite, spec in specs.items() if (reason := misfit(suite, spec))}
    problems = [
        f"{specs[suite].partition('?')[0]} cannot run the {suite} tasks: {why}" for suite, why in misfits.items()
    ]
    if misfits and (all_needed or len(misfits) == len(specs)):
        raise DreamAvoidError("\n".join([*problems, _ONE_ROBOT]))
    for suite, problem in zip(misfits, problems, strict=True):
        print(f"{problem.splitlines()[0]}\nLeaving out the {suite} tasks. {_ONE_ROBOT}", file=sys.stderr)
    return [suite for suite in specs if suite not in misfits]
