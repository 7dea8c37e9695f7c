"""Film a finished run's examples in a worker process, so that no simulator can hang or crash the run."""

import sys
import time
from collections.abc import Sequence
from contextlib import closing
from importlib import import_module
from pathlib import Path

import gymnasium as gym
import numpy as np

from dreamavoid_gym.errors import DreamAvoidError
from dreamavoid_gym.evaluation.actions import SEEDS_WITH_ACTIONS, actions_path
from dreamavoid_gym.evaluation.process import Lost
from dreamavoid_gym.evaluation.setup import Setup
from dreamavoid_gym.evaluation.shortlists import shortlists_path
from dreamavoid_gym.evaluation.workers import Workers
from dreamavoid_gym.files import whole
from dreamavoid_gym.policies.loading import search_working_folder
from dreamavoid_gym.reporting.examples import Example
from dreamavoid_gym.reporting.storyboard import storyboards
from dreamavoid_gym.reporting.video import Take, film
from dreamavoid_gym.simulator import Branchable

LIMIT_SECONDS = 300.0  # For all of a run's videos.
HANG_SECONDS = 60.0
_SHARE = 0.1  # Of the run's time: what a video's frames may take, and what filming must be under to start another.
_DRAWING_SECONDS = (1.0, 60.0)  # The least and the most for one take's frames.


def film_examples(run: Path, examples: Sequence[Example], setups: Sequence[Setup], run_seconds: float) -> None:
    """Write each example's video, or a line that says why there is none."""
    by_task, started = {setup.task.name: setup for setup in setups}, time.monotonic()
    drawing, tried = float(np.clip(_SHARE * run_seconds / 2, *_DRAWING_SECONDS)), False
    with closing(Workers(1, None, HANG_SECONDS)) as worker:
        for example in examples:
            result, spent = example.result, time.monotonic() - started
            if result.task in by_task and spent < LIMIT_SECONDS / 2:
                _draw_dreams(run, example, by_task[result.task], worker)
            if example.reference is None or result.task not in by_task or example.video(run).exists():
                continue
            try:
                if tried and spent > min(_SHARE * run_seconds, LIMIT_SECONDS / 2):
                    raise DreamAvoidError("filming is kept to a small share of the run's time")
                takes = [(each, _load_actions(actions_path(run, each))) for each in (example.reference, result)]
                worker.require(_check_filmable, by_task[result.task], None)
                print(f"Filming seed {result.seed} of {result.task} for the report.", file=sys.stderr)
                tried = True
                filmed = worker.once(film_takes, by_task[result.task], (takes, drawing, LIMIT_SECONDS - spent))
                if isinstance(filmed, Lost):
                    raise DreamAvoidError("the simulator crashed or hung in the replay")
                _write(example.video(run), filmed)
            except Exception as error:  # A user's environment may raise anything, and the results are already safe.
                _write(example.excuse(run), str(error).strip().rpartition("\n")[2].encode(errors="backslashreplace"))


def _draw_dreams(run: Path, example: Example, setup: Setup, worker: Workers) -> None:
    result, folder = example.result, example.dreams(run)
    if any(folder.glob("*.jpg")) or not (setup.checkpoint_folder and shortlists_path(run, result).exists()):
        return
    try:
        worker.require(_check_simulated, setup, None)
        with np.load(shortlists_path(run, result), allow_pickle=False) as stored:
            job = (result, _load_actions(actions_path(run, result))), dict(stored)
        if isinstance(boards := worker.once(storyboards, setup, job), Lost):
            raise DreamAvoidError("the simulator or the world model crashed or hung in the replay")
        for step, picture in boards.items():
            _write(folder / f"{step}.jpg", picture)
    except Exception as error:  # As with a video, the results are already safe.
        _write(folder / "why-not.txt", str(error).strip().rpartition("\n")[2].encode(errors="backslashreplace"))


def _load_actions(path: Path) -> np.ndarray:
    if not path.exists():
        raise DreamAvoidError(f"this seed's actions were not kept; those of a task's first {SEEDS_WITH_ACTIONS} are")
    return np.load(path, allow_pickle=False)


def film_takes(setup: Setup, job: tuple[list[Take], float, float]) -> bytes:
    with closing(setup.task.make(render_mode="rgb_array")) as env:
        return film(env, *job)


def _check_filmable(setup: Setup, _: None) -> None:
    _check_simulated(setup, "rgb_array")


def _check_simulated(setup: Setup, render_mode: str | None) -> None:
    """Look only at the environment's class: making one, let alone replaying it, could move a real robot."""
    module, name = setup.task.env_id.partition("?")[0].rpartition(":")[::2]
    if module:
        search_working_folder()
        import_module(module)
    entry = gym.spec(name).entry_point
    creator = gym.envs.registration.load_env_creator(entry) if isinstance(entry, str) else entry
    metadata = getattr(creator, "metadata", {})
    if render_mode and render_mode not in metadata.get("render_modes", ()):
        raise DreamAvoidError("the environment has no rgb_array render mode")
    if not metadata.get("simulated", module.startswith("benchmarks.") or isinstance(creator, Branchable)):
        raise DreamAvoidError('a replay could move a real robot. For a simulator, set metadata["simulated"] = True')


def _write(path: Path, content: bytes) -> None:
    with whole(path) as draft:
        draft.write_bytes(content)
