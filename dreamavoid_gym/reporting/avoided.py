"""The demo's video of a failure avoided."""

import shutil
from contextlib import closing
from pathlib import Path

import numpy as np

from dreamavoid_gym.errors import DreamAvoidError
from dreamavoid_gym.evaluation.outcome import run_episode
from dreamavoid_gym.evaluation.results import result_path, saved_result
from dreamavoid_gym.evaluation.setup import Setup
from dreamavoid_gym.files import whole
from dreamavoid_gym.reporting.examples import Example
from dreamavoid_gym.reporting.filming import LIMIT_SECONDS, film_takes
from dreamavoid_gym.reporting.video import Take

SEEDS_TO_SEARCH = 100
_METHODS = ("base", "dreamavoid")


def film_avoided_failure(run: Path, setup: Setup, first_seed: int, path: Path) -> int:
    """Show the first seed on which `base` fails and `dreamavoid` succeeds, looking beyond a short run; return it."""
    with closing(setup), whole(path) as draft:
        for seed in range(first_seed, first_seed + SEEDS_TO_SEARCH):
            base, ours = (
                saved_result(result_path(run, setup.task.name, method, seed)) or run_episode(setup, method, seed)
                for method in _METHODS
            )
            if base.success is False and ours.success:
                if (filmed := Example(ours, base).video(run)).exists():
                    shutil.copyfile(filmed, draft)
                else:
                    takes = [_take(setup, method, seed) for method in _METHODS]
                    draft.write_bytes(film_takes(setup, (takes, LIMIT_SECONDS, LIMIT_SECONDS)))
                return seed
        raise DreamAvoidError(f"No failure was avoided in the {SEEDS_TO_SEARCH} seeds from {first_seed}.")


def _take(setup: Setup, method: str, seed: int) -> Take:
    actions: list[np.ndarray] = []
    return run_episode(setup, method, seed, actions), np.array(actions)
