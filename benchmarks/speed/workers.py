"""Whole runs of the plug task with one worker and with two."""

import tempfile
import time
from contextlib import closing
from pathlib import Path

import numpy as np

from dreamavoid_gym import BUILTIN_TASKS, shipped_checkpoint
from dreamavoid_gym.cli.worker_flags import WorkerFlags
from dreamavoid_gym.evaluation.runner import complete_run
from dreamavoid_gym.evaluation.setup import Setup, Task

METHODS = ("base", "dreamavoid")
SEEDS = range(500)
SHORT_SEEDS = range(50)
TURNS = 3


def measure() -> dict[str, float]:
    """One worker's time over two workers', with their start-up, the checks and the writing of results.

    Importing torch, which a command does once however many workers it has, is left out.
    """
    _seconds(1, SEEDS[:1])
    (one, two), (short_one, short_two) = _one_and_two(SEEDS), _one_and_two(SHORT_SEEDS)
    episodes = len(SEEDS) * len(METHODS)
    return {
        "ratio": one / two,
        "short_ratio": short_one / short_two,
        "one_worker_per_second": episodes / one,
        "two_workers_per_second": episodes / two,
    }


def _one_and_two(seeds: range) -> list[float]:
    return np.median([[_seconds(workers, seeds) for workers in (1, 2)] for _ in range(TURNS)], axis=0).tolist()


def _seconds(workers: int, seeds: range) -> float:
    env_id, started = BUILTIN_TASKS["charger"], time.perf_counter()
    setup = Setup(Task("charger", env_id), "small", shipped_checkpoint(env_id))
    with tempfile.TemporaryDirectory() as out, closing(WorkerFlags(workers=workers).pool) as pool:
        complete_run([setup], METHODS, seeds, Path(out), pool)
    return time.perf_counter() - started
