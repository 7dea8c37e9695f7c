"""Resident memory at the end of a long run, over that after its first tenth. Runner and simulator share a process."""

import mmap
import tempfile
from collections.abc import Sequence
from contextlib import closing
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.libero import ENV_ID as LIBERO_ID
from dreamavoid_gym import BUILTIN_TASKS, shipped_checkpoint
from dreamavoid_gym.evaluation.runner import complete_run
from dreamavoid_gym.evaluation.setup import Setup, Task
from dreamavoid_gym.evaluation.workers import Workers


def plug() -> dict[str, float]:
    env_id = BUILTIN_TASKS["charger"]
    return _growth(Setup(Task("charger", env_id), "small", shipped_checkpoint(env_id)), ["base", "dreamavoid"], 1000)


def libero() -> dict[str, float]:
    return _growth(Setup(Task("object/0", LIBERO_ID), f"python:{__name__}.wander", None), ["base"], 100)


def wander(observation: Any) -> np.ndarray:
    """Never succeeds, so that every episode runs to its step limit."""
    return np.random.uniform(-0.3, 0.3, (70, 7))


def _growth(setup: Setup, methods: Sequence[str], seeds: int) -> dict[str, float]:
    megabytes = []
    with tempfile.TemporaryDirectory() as out, closing(Workers(1)) as workers:
        for count in (seeds // 10, seeds):
            complete_run([setup], methods, range(count), Path(out), workers)
            megabytes.append(int(Path("/proc/self/statm").read_text().split()[1]) * mmap.PAGESIZE / 1e6)
    early, late = megabytes
    return {"ratio": late / early, "early_mb": early, "late_mb": late, "episodes": seeds * len(methods)}
