"""What a user with an environment, a policy and a selector of their own types."""

import sys
from functools import partial

import numpy as np
import pytest
import toys

from dreamavoid_gym import DreamAvoidError, load_policy
from dreamavoid_gym.cli.eval import Eval
from dreamavoid_gym.evaluation.runner import evaluate
from dreamavoid_gym.evaluation.setup import Setup, Task, policy_name
from dreamavoid_gym.methods import named_methods

LANDING = Setup(Task("landing", toys.LANDING), "python:toys.shaky_pilot", None)


def test_options_after_an_id_reach_the_environment():
    env = Task("landing", f"{toys.LANDING}?size=16&max_episode_steps=3").make()
    assert env.reset(seed=0)[0]["pixels"]["top"].shape == (16, 16, 3)
    assert env.spec.max_episode_steps == 3
    with pytest.raises(DreamAvoidError, match=r"with \{'colour': 'red', 'fast': True\}"):
        Task("landing", f"{toys.LANDING}?colour=red&fast=true").make()


@pytest.mark.parametrize(("query", "speed"), [("", 0), ("?speed=0.5", 0.5)])
def test_a_function_may_build_the_policy(query, speed, tmp_path):
    setup = Setup(LANDING.task, f"python:toys.make_pilot{query}", None)
    evaluate([setup], ["base"], range(1), tmp_path)
    assert np.load(next(tmp_path.rglob("0.npy"))).mean() == speed


def test_an_unknown_option_shows_the_known_ones():
    with pytest.raises(DreamAvoidError, match=r"\['pace'\].*speed='0'"):
        load_policy("python:toys.make_pilot?pace=1")


def test_an_own_method_is_paired_with_the_presets(tmp_path):
    results = evaluate([LANDING], named_methods("base,python:toys.aimed"), range(20), tmp_path)
    base, own = ([each.success for each in results if each.method == name] for name in ("base", "python:toys.aimed"))
    assert sum(base) + 5 < sum(own)
    assert "module of python:toys.aimed" in (tmp_path / "run.json").read_text()


@pytest.mark.parametrize(("name", "message"), [("toward_pad", "must be a dict"), ("nothing", "Cannot load")])
def test_a_bad_own_method_is_refused_before_anything_is_written(name, message, tmp_path):
    with pytest.raises(DreamAvoidError, match=message):
        evaluate([LANDING], [f"python:toys.{name}"], range(1), tmp_path / "run")
    assert not (tmp_path / "run").exists()


def test_the_first_crash_is_shown(tmp_path, monkeypatch, capsys):
    monkeypatch.setenv("LANDING_CRASHES", "0 1")
    evaluate([LANDING], ["base"], range(2), tmp_path)
    assert capsys.readouterr().err.count("RuntimeError: the simulator fell over") == 1


def test_options_do_not_keep_a_simulator_from_being_filmed(plug_id):
    from dreamavoid_gym.reporting.filming import _check_filmable

    _check_filmable(Setup(Task("plug", f"{plug_id}?max_episode_steps=3"), "small", None), None)
    with pytest.raises(DreamAvoidError, match="no rgb_array render mode"):
        _check_filmable(Setup(Task("landing", f"{toys.LANDING}?size=16"), "small", None), None)


def test_a_plus_in_an_option_is_kept_and_a_broken_literal_is_text():
    assert Task("landing", f"{toys.LANDING}?max_episode_steps=+3").make().spec.max_episode_steps == 3
    with pytest.raises(DreamAvoidError, match=r"with \{'mass': 1000.0, 'parts': 'a\+b', 'odd': '\{\[\]:1\}'\}"):
        Task("landing", f"{toys.LANDING}?mass=1e+3&parts=a+b&odd={{[]:1}}").make()


def test_a_factorys_timeout_is_part_of_the_policy():
    assert policy_name("python:mine.make?timeout=9") == "python:mine.make?timeout=9"
    assert policy_name("ws://localhost:1?timeout=9") == "ws://localhost:1"


def test_a_long_list_of_options_gets_a_folder_of_its_own(tmp_path):
    ids = [f"{toys.LANDING}?scene={'é' * 300}{last}" for last in "ab"]
    for env in ids:
        (tmp_path / Eval(env=env).default_home(env)).mkdir(parents=True)
    assert len(list(tmp_path.glob("runs/*"))) == 2


@pytest.mark.parametrize(("change", "named"), [("# Mended.", "selector"), ("COUNT = 4", "candidates")])
def test_a_run_does_not_resume_after_what_an_own_method_imports_has_changed(change, named, tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(tmp_path)
    helper = tmp_path / f"{named}_parts.py"
    helper.write_text("COUNT = 2\ndef first(situation, candidates): return candidates[:, 0, 0]\n")
    keywords = "{'trigger': 'always', 'selector': first, 'candidates': COUNT}"
    (tmp_path / f"{named}_method.py").write_text(f"from {helper.stem} import *\nown = {keywords}\n")
    run = partial(evaluate, [LANDING], [f"python:{named}_method.own"], range(1), tmp_path / "run")
    assert run() == run()
    helper.write_text(helper.read_text() + change)
    del sys.modules[helper.stem], sys.modules[f"{named}_method"]
    with pytest.raises(DreamAvoidError, match=f"{named} was"):
        run()


def test_an_own_method_cannot_bring_its_own_checkpoint(tmp_path, monkeypatch):
    monkeypatch.setattr(toys, "aimed", {"checkpoint": "other"})
    with pytest.raises(DreamAvoidError, match="--checkpoint"):
        evaluate([LANDING], ["python:toys.aimed"], range(1), tmp_path)
