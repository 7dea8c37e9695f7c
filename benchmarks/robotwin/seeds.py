"""From an episode's seed to the seed of its scene: RoboTwin counts only scenes that its expert solves."""

from collections.abc import Callable, Iterator
from functools import partial

import numpy as np

from benchmarks.robotwin.verdicts import Verdicts
from dreamavoid_gym.errors import DreamAvoidError
from dreamavoid_gym.seeds import TEST_SEED_LIMIT, is_test_seed

SERIES = 100_000  # RoboTwin's own seed s tries scenes from SERIES * (1 + s) upwards.
MAX_EPISODES = 1000  # Of one series. Reaching an episode takes an expert's run on every scene before it.
MAX_REJECTED = 300  # In a row. Even an expert that solves 4% of a task's scenes is unlikely to meet this.


def split_seed(seed: int) -> tuple[range, int]:
    """Return a test seed's series of scene seeds, and how many valid ones come before its own."""
    series, episode = divmod(seed, SERIES)
    scenes = range(SERIES * (1 + series), SERIES * (2 + series))
    if episode >= MAX_EPISODES or scenes.stop > TEST_SEED_LIMIT:
        raise DreamAvoidError(
            f"{seed} is not a RoboTwin test seed. Episode K of RoboTwin's own seed S is {SERIES} * S + K, with K "
            f"below {MAX_EPISODES} and S below {TEST_SEED_LIMIT // SERIES - 1}."
        )
    return scenes, episode


def scene_seed(seed: int, verdicts: Verdicts) -> int:
    if not is_test_seed(seed):
        return _nth_valid(partial(_training_scenes, seed), 0, verdicts)
    scenes, episode = split_seed(seed)
    return _nth_valid(scenes.__iter__, episode, verdicts)


def _training_scenes(seed: int) -> Iterator[int]:
    """Give each training seed its own candidates, so that it need not wait for any other's."""
    generator = np.random.default_rng(seed)
    while True:
        yield int(generator.integers(TEST_SEED_LIMIT, 2**32))


def _nth_valid(candidates: Callable[[], Iterator[int]], index: int, verdicts: Verdicts) -> int:
    while True:
        hopeful = _first_not_rejected(candidates(), index + 1, verdicts)
        # Each of these is needed whatever the others' verdicts, so workers can share them out and waste nothing.
        if not (unjudged := [seed for seed in hopeful if not verdicts.is_valid(seed)]):
            return hopeful[-1]
        verdicts.settle(unjudged)


def _first_not_rejected(candidates: Iterator[int], count: int, verdicts: Verdicts) -> list[int]:
    found: list[int] = []
    rejected = 0
    for seed in candidates:
        if verdicts.is_valid(seed) is False:
            rejected += 1
        else:
            found.append(seed)
            rejected = 0
        if len(found) == count:
            return found
        if rejected == MAX_REJECTED:
            break
    raise DreamAvoidError(
        f"RoboTwin's expert solves too few scenes: it failed the last {rejected}, up to seed {seed} "
        f"({verdicts.read(seed).rejection}). Check the planner and the assets, then delete {verdicts.folder}."
    )
