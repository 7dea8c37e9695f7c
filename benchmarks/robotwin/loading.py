"""Import RoboTwin, which is not a package and expects to own the process."""

import functools
import importlib
import importlib.util
import io
import os
import random
import sys
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stderr, redirect_stdout
from pathlib import Path
from types import ModuleType

from benchmarks.robotwin.checkout import INSTRUCTIONS, Checkout
from benchmarks.robotwin.checks import INSTALL_COMMAND
from benchmarks.robotwin.planner import other_planner
from dreamavoid_gym.errors import DreamAvoidError
from dreamavoid_gym.randomness import NoiseStream


@contextmanager
def inside(checkout: Checkout, seed: int = 0) -> Iterator[None]:
    """Lend RoboTwin the working directory, stdout and the global generators, and take them back afterwards."""
    callers = Path.cwd()
    os.chdir(checkout.root)
    try:
        with redirect_stdout(sys.stderr), NoiseStream(seed).as_globals():
            yield
    finally:
        os.chdir(callers)


def task_class(checkout: Checkout, task: str) -> type:
    _import_robotwin(checkout)
    with inside(checkout):
        return getattr(importlib.import_module(f"envs.{task}"), task)


def write_instruction(checkout: Checkout, task: str, words: dict[str, str], kind: str, seed: int) -> str:
    """Draw one of a hundred fillings of the task's `seen` or `unseen` templates, as RoboTwin does, but seeded."""
    with inside(checkout, seed):
        try:
            written = _instruction_writer(checkout).generate_episode_descriptions(task, [words], 100)
        except (OSError, SystemExit) as error:  # It exits if an object has no description.
            raise DreamAvoidError(f"{checkout.root}/description lacks a file for {task} with {words}.") from error
        if not (written and written[0][kind]):
            raise DreamAvoidError(f"RoboTwin has no {kind} instruction for {task} with {words}.")
        return random.choice(written[0][kind])


@functools.cache
def _instruction_writer(checkout: Checkout) -> ModuleType:
    return _import_file("generate_episode_instructions", checkout.root / INSTRUCTIONS)


@functools.cache
def _import_robotwin(checkout: Checkout) -> None:
    """Import by path: on `sys.path`, the checkout's `policy`, `script` and `data` would hide the user's modules."""
    package, replacement = checkout.root / "envs" / "__init__.py", other_planner()
    if (taken := sys.modules.get("envs")) and getattr(taken, "__file__", None) != str(package):
        raise DreamAvoidError(f"RoboTwin imports itself as `envs`, but this process already has {taken}. Rename that.")
    printed = io.StringIO()
    try:
        with inside(checkout), redirect_stdout(printed), redirect_stderr(printed):
            _import_file("envs", package)
            planners = _import_file("envs.robot.planner", package.parent / "robot" / "planner.py")
            if replacement:
                vars(planners)["CuroboPlanner"] = replacement
            importlib.import_module("envs._base_task")
    except ImportError as error:
        raise DreamAvoidError(f"{printed.getvalue()}Cannot import RoboTwin: {error}\nRun: {INSTALL_COMMAND}") from error


def _import_file(name: str, path: Path) -> ModuleType:
    spec = importlib.util.spec_from_file_location(name, path)
    assert spec and spec.loader
    sys.modules[name] = module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module
