import gymnasium as gym
import numpy as np
import pytest
import toys
from hypothesis import settings

from dreamavoid_gym import BUILTIN_TASKS, Checkpoint, load_policy, shipped_checkpoint

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=50, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def plug_id():
    return BUILTIN_TASKS["charger"]


@pytest.fixture
def plug(plug_id):
    with gym.make(plug_id) as env:
        yield env


@pytest.fixture
def landing():
    return gym.make(toys.LANDING)


@pytest.fixture(scope="session")
def checkpoint(plug_id):
    return Checkpoint.load(shipped_checkpoint(plug_id))


@pytest.fixture(scope="session")
def small(checkpoint):
    return load_policy("small", checkpoint.folder)


@pytest.fixture
def roll():
    """Run the README's loop, and return the actions, the decisions and the last info."""

    def run(policy, env, seed, steps=10_000):
        env = policy.attach(env)
        observation, info = env.reset(seed=seed)
        actions, decisions, done = [], [], False
        while not done and len(actions) < steps:
            actions.append(policy(observation))
            observation, _, terminated, truncated, info = env.step(actions[-1])
            decisions += [info["dreamavoid"]] if info["dreamavoid"]["replanned"] else []
            done = terminated or truncated
        return np.array(actions), decisions, info

    return run


def pytest_addoption(parser):
    parser.addoption("--fail-on-skip", action="store_true", help="For CI, which installs all that the tests need.")


def pytest_sessionfinish(session):
    skipped = session.config.pluginmanager.get_plugin("terminalreporter").stats.get("skipped")
    if skipped and session.config.getoption("--fail-on-skip"):
        session.exitstatus = pytest.ExitCode.TESTS_FAILED
