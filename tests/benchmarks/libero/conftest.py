import gymnasium as gym
import pytest

from benchmarks.libero import ENV_ID


@pytest.fixture(scope="session")
def shared_env():
    with gym.make(ENV_ID, task="object/0", fast_images=True, render_mode="rgb_array") as made:
        yield made.unwrapped


@pytest.fixture
def env(shared_env):
    """Building takes seconds, so tests share one env; that is sound because an episode depends only on its seed."""
    shared_env.cameras_on = False
    return shared_env
