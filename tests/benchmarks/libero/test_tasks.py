import subprocess
import sys

import pytest

from benchmarks.libero.tasks import has_demonstrator, parse_tasks, step_limit
from dreamavoid_gym.errors import DreamAvoidError


def test_lists_keep_their_order_and_drop_repeats():
    assert parse_tasks("goal/3, object/0,goal/3,10/1") == ["goal/3", "object/0", "10/1"]


@pytest.mark.parametrize("name", ["10", "libero_10"])
def test_a_suite_names_its_ten_tasks(name):
    assert parse_tasks(name) == [f"10/{index}" for index in range(10)]


def test_all_names_forty_tasks():
    assert len(parse_tasks("all")) == len(set(parse_tasks("object/4,all"))) == 40


@pytest.mark.parametrize("text", ["", "object/10", "object/-1", "object/", "90", "objects/0", "object/0,", "0"])
def test_an_unknown_name_lists_the_choices(text):
    with pytest.raises(DreamAvoidError, match="spatial, object, goal, 10 and INDEX from 0 to 9"):
        parse_tasks(text)


def test_each_suite_has_its_own_step_limit():
    assert [step_limit(task) for task in ("spatial/9", "object/0", "goal/1", "10/2")] == [220, 280, 300, 520]
    with pytest.raises(DreamAvoidError, match="SUITE/INDEX"):
        step_limit("object")


def test_only_the_object_suite_is_demonstrated():
    assert [task for task in parse_tasks("all") if has_demonstrator(task)] == parse_tasks("object")


def test_importing_registers_the_env_without_loading_libero(pytestconfig):
    code = (
        "import sys, gymnasium, benchmarks.libero.tasks; gymnasium.spec('DreamAvoid/Libero-v0');"
        "print([name for name in ('libero', 'robosuite', 'benchmarks.libero.env') if name in sys.modules])"
    )
    printed = subprocess.check_output([sys.executable, "-c", code], cwd=pytestconfig.rootpath, text=True, timeout=60)
    assert printed == "[]\n"
