import shutil

import pytest
import toys

from dreamavoid_gym.evaluation.setup import Setup, Task
from dreamavoid_gym.learning.collect import collect
from dreamavoid_gym.learning.order import Order


@pytest.fixture(scope="session")
def landings(tmp_path_factory):
    """Rollouts of a shaky pilot, about half of them failures."""
    setup = Setup(Task("landing", toys.LANDING), "python:toys.shaky_pilot", None)
    return collect(setup, Order(rollouts=150), tmp_path_factory.mktemp("landings"))


@pytest.fixture
def few(landings, tmp_path):
    """A copy of the first ten, to change."""
    (tmp_path / "few").mkdir()
    for path in [landings / "collection.json", *sorted(landings.glob("*/*.npz"))[:10]]:
        shutil.copy(path, tmp_path / "few")
    return tmp_path / "few"
