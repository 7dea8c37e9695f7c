"""Import LIBERO without side effects, and build one task's simulator."""

import functools
import importlib
import io
import logging
import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stdout
from dataclasses import dataclass
from typing import Any

import numpy as np

from benchmarks.libero.assets import ASSETS_HINT
from benchmarks.libero.checks import INSTALL_COMMAND, assets_folder, check_versions
from benchmarks.libero.tasks import split_task
from dreamavoid_gym.envs.gl import INSTALL_HINT, choose_backend
from dreamavoid_gym.errors import DreamAvoidError


@dataclass(frozen=True)
class TaskFiles:
    prompt: str
    problem: str
    initial_states: np.ndarray  # (50, 1 + nq + nv)


def load_task(task: str) -> TaskFiles:
    suite, index = split_task(task)
    check_versions()
    choose_backend()
    assets = assets_folder()
    _import_libero()
    import libero.libero
    from libero.libero.benchmark import get_benchmark

    libero.libero._assets_path_cache = assets  # hf-libero has no public way to name the folder.
    with redirect_stdout(io.StringIO()):
        tasks = get_benchmark(f"libero_{suite}")()
    return TaskFiles(
        prompt=tasks.get_task(index).language,
        problem=tasks.get_task_bddl_file_path(index),
        initial_states=np.asarray(tasks.get_task_init_states(index)),
    )


def build_simulator(files: TaskFiles) -> Any:
    """Return LIBERO's robosuite environment, without cameras or the wrapper whose `reset` swallows Ctrl-C."""
    from libero.libero.envs.env_wrapper import ControlEnv

    try:
        with seeded_global_generator(0):
            return ControlEnv(files.problem, use_camera_obs=False, has_offscreen_renderer=False, hard_reset=False).env
    except (FileNotFoundError, ValueError) as error:
        if isinstance(error, ValueError) and "file" not in str(error):  # MuJoCo reports a missing mesh this way.
            raise
        raise DreamAvoidError(f"LIBERO's assets are incomplete: {error}\n{ASSETS_HINT}") from error


@contextmanager
def seeded_global_generator(seed: int) -> Iterator[None]:
    """Seed numpy's global generator, which LIBERO's samplers draw from, and give the caller's state back after."""
    callers = np.random.get_state()
    np.random.seed(seed % 2**32)
    try:
        yield
    finally:
        np.random.set_state(callers)


@functools.cache
def _import_libero() -> tempfile.TemporaryDirectory[str]:
    """Return the folder of LIBERO's config file, which the cache keeps alive until the process ends."""
    config = tempfile.TemporaryDirectory(prefix="dreamavoid-libero-")
    logging.getLogger("robosuite_logs").setLevel(logging.ERROR)  # It warns of a missing optional macro file.
    before = {name: os.environ.get(name) for name in ("LIBERO_CONFIG_PATH", "MUJOCO_GL")}  # robosuite sets the second.
    os.environ["LIBERO_CONFIG_PATH"] = config.name
    try:
        with redirect_stdout(io.StringIO()):  # LIBERO asks its questions only when stdout is a terminal.
            importlib.import_module("libero.libero.envs")
    except ImportError as error:
        raise DreamAvoidError(
            f"Cannot import LIBERO: {error}\nRun: {INSTALL_COMMAND}\n"
            f"It also needs GLib (libglib2.0-0 on Debian or Ubuntu) and OpenGL. {INSTALL_HINT}"
        ) from error
    finally:
        for name, value in before.items():
            os.environ.pop(name, None)
            if value is not None:
                os.environ[name] = value
    return config
