import os
from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest
from simpler_stand_ins import completed

from benchmarks.simplerenv import ENV_ID
from benchmarks.simplerenv import env as env_module
from benchmarks.simplerenv.robots import ROBOTS
from benchmarks.simplerenv.tasks import suite_of


@pytest.fixture(scope="session")
def checkout(tmp_path_factory):
    """Point this process and its children at the checkout, and return its assets with stand-ins for missing ones."""
    if "SIMPLERENV_CHECKOUT" not in os.environ:
        pytest.skip("SIMPLERENV_CHECKOUT names no checkout")
    root = Path(os.environ["SIMPLERENV_CHECKOUT"]).resolve()
    assets = completed(root / "ManiSkill2_real2sim/data", tmp_path_factory.mktemp("simplerenv") / "data")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("MS2_REAL2SIM_ASSET_DIR", str(assets))
        for folder in (root, root / "ManiSkill2_real2sim"):
            patch.syspath_prepend(folder)
            patch.setenv("PYTHONPATH", str(folder), prepend=os.pathsep)
        yield assets


@pytest.fixture
def make():
    made = []

    def build(task, **options):
        made.append(gym.make(ENV_ID, task=task, **{"raster": True, **options}).unwrapped)
        return made[-1]

    yield build
    for env in made:
        env.close()


class FakeScene:
    """Notes what it is told, and succeeds at the steps in `successes`."""

    simulator, ray_traced, steps_per_second = None, False, 5

    def __init__(self, task, raster):
        self.size = ROBOTS[suite_of(task)].image_size
        self.seeds, self.commands, self.successes, self.pictures = [], [], (), 0

    def reset(self, seed):
        self.seeds.append(seed)
        self.commands = []

    def step(self, action):
        self.commands.append(action)
        return len(self.commands) in self.successes

    def hand(self):
        return np.array([0.3, 0.1, 0.2, 0.5, 0.1, 0.7, -0.5, 0.25])

    def instruction(self):
        return f"pick thing {self.seeds[-1]}"

    def image(self):
        self.pictures += 1
        return np.zeros((*self.size, 3), np.uint8)

    def close(self):
        pass


class NoSignals:
    def __init__(self, simulator, task):
        pass

    def info(self, success):
        return {}


@pytest.fixture
def no_simulator(monkeypatch):
    monkeypatch.setattr(env_module, "Scene", FakeScene)
    monkeypatch.setattr(env_module, "Signals", NoSignals)
    monkeypatch.setattr(env_module, "findings", lambda: {"renderer": "a GPU"})
