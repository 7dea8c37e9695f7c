"""The real command in the real simulator, with the policy behind a socket."""

import subprocess
import sys

import pytest
from commands import timeless
from manual import ROOT
from simpler_policies import LANGUAGE, Checkpoint, descend, groot_server, push_drawer_shut

from benchmarks.simplerenv.tasks import TASKS
from dreamavoid_gym.evaluation.results import load_results
from dreamavoid_gym.policies.callable import CallablePolicy
from dreamavoid_gym.serving.server import PolicyServer

pytestmark = [pytest.mark.simplerenv, pytest.mark.usefixtures("checkout")]


def run(*flags, raster=True):
    command = [sys.executable, "-m", "benchmarks.simplerenv", *flags, *["--raster"] * raster]
    ended = subprocess.run(command, cwd=ROOT, capture_output=True, text=True, timeout=1500)
    assert ended.returncode == 0, ended.stderr
    return ended


def test_all_twelve_tasks_run_with_interventions(tmp_path):
    widowx, google = Checkpoint("bridge", descend), Checkpoint("fractal", descend)
    with groot_server(widowx) as first, groot_server(google) as second:
        flags = ["--tasks=all", "--methods=consensus", "--episodes=1", "--max-steps=5", f"--out={tmp_path}"]
        run(f"--policy={first}", f"--fractal-policy={second}", *flags)
    for suite, decisions in (("bridge", 2), ("fractal", 5)):
        results = list(load_results(tmp_path / suite))
        assert {result.task for result in results} == {task for task in TASKS if task.startswith(suite)}
        outcomes = {(each.success, each.steps, each.interventions, each.fallbacks) for each in results}
        assert outcomes == {(False, 5, decisions, 0)}
    prompts = {batch["language"][LANGUAGE][0][0] for batch in widowx.batches + google.batches}
    assert {"stack the green block on the yellow block", "pick coke can", "close top drawer"} < prompts


def test_a_checkpoint_is_learned_and_a_scripts_success_is_counted(tmp_path):
    counts = ["--demonstrations=2", "--rollouts=1", "--explorations=2", "--validations=1", "--encoder=small"]
    counts += ["--verdicts=1", "--rivals=no-dream", "--methods=base,no-dream"]  # dreamavoid would stand aside.
    steps = ["--encoder-steps=5", "--trigger-steps=100", "--evaluator-steps=5", "--perception-steps=5"]
    with groot_server(Checkpoint("bridge", push_drawer_shut)) as url:
        flags = ["--tasks=bridge/close_drawer", "--episodes=1", "--max-steps=48", f"--out={tmp_path}"]
        assert "No checkpoint for bridge/close_drawer" in run(f"--policy={url}", *flags, *counts, *steps).stderr
    base, ours = load_results(tmp_path)
    assert (base.method, base.success, base.interventions) == ("base", True, 0)
    assert (ours.method, ours.error, ours.fallbacks) == ("no-dream", None, 0)
    assert ours.interventions


def test_a_success_is_counted_under_the_published_protocol(tmp_path):
    with groot_server(Checkpoint("bridge", push_drawer_shut)) as url:
        flags = ["--tasks=bridge/close_drawer", "--methods=base", "--episodes=1", f"--out={tmp_path}"]
        run(f"--policy={url}", *flags, raster=False)
    assert [result.success for result in load_results(tmp_path)] == [True]
    assert "ray traced" in (tmp_path / "run.json").read_text()


def test_two_workers_play_the_episodes_of_one(tmp_path):
    policy = CallablePolicy(lambda observation: [push_drawer_shut(observation["state"])] * 4)
    with PolicyServer(policy, port=0) as server:
        for workers in (1, 2):
            flags = ["--tasks=bridge/close_drawer", "--methods=base", "--episodes=3", f"--out={tmp_path}/{workers}"]
            run(f"--policy={server.url}", f"--workers={workers}", *flags)
    one, two = (timeless(load_results(tmp_path / workers)) for workers in "12")
    assert one == two
    assert all(result.success for result in one)
    assert len({result.steps for result in one}) > 1
