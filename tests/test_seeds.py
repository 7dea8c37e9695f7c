from itertools import pairwise

import pytest

from dreamavoid_gym import DreamAvoidError, seeds


def test_no_two_ranges_overlap_and_all_fit_32_bits():
    ranges = [seeds.evaluation_seeds(0, seeds.TEST_SEED_LIMIT)]
    ranges += [seeds.learning_seeds(use, run) for run in range(seeds.MAX_TRAINING_SEED + 1) for use in seeds.PURPOSES]
    assert all(low.stop <= high.start for low, high in pairwise(ranges))
    assert ranges[-1].stop < 2**32


@pytest.mark.parametrize(("first", "episodes"), [(-1, 5), (seeds.TEST_SEED_LIMIT - 2, 5), (0, 0)])
def test_test_seeds_cannot_reach_the_training_range(first, episodes):
    with pytest.raises(DreamAvoidError):
        seeds.evaluation_seeds(first, episodes)
