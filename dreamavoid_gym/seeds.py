"""Disjoint ranges of episode seeds. All fit in 32 bits, which numpy's legacy generator demands."""

from dreamavoid_gym.errors import DreamAvoidError

TEST_SEED_LIMIT = 4_000_000_000
MAX_TRAINING_SEED = 199
EPISODES_PER_PURPOSE = 250_000
PURPOSES = ("demonstrations", "rollouts", "exploration", "validation")


def is_test_seed(seed: int) -> bool:
    return 0 <= seed < TEST_SEED_LIMIT


def evaluation_seeds(first: int, episodes: int) -> range:
    """Return the test seeds that `--seed first --episodes episodes` names."""
    if episodes < 1:
        raise DreamAvoidError(f"--episodes must be at least 1, not {episodes}.")
    if not (is_test_seed(first) and is_test_seed(first + episodes - 1)):
        raise DreamAvoidError(
            f"Test seeds run from 0 to {TEST_SEED_LIMIT - 1:,}, and higher ones are kept for training; "
            f"--seed {first} with {episodes} episodes leaves that range."
        )
    return range(first, first + episodes)


def learning_seeds(purpose: str, training_seed: int) -> range:
    """Return the episode seeds that one training run may use for one purpose."""
    if not 0 <= training_seed <= MAX_TRAINING_SEED:
        raise DreamAvoidError(f"The training seed must be from 0 to {MAX_TRAINING_SEED}, not {training_seed}.")
    start = TEST_SEED_LIMIT + (training_seed * len(PURPOSES) + PURPOSES.index(purpose)) * EPISODES_PER_PURPOSE
    return range(start, start + EPISODES_PER_PURPOSE)
