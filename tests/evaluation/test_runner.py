import json
from dataclasses import replace

import gymnasium as gym
import pytest
import toys
from commands import timeless

from dreamavoid_gym import DreamAvoidError, DreamAvoidWrapper, parts
from dreamavoid_gym.envs.cameras import CameraArray
from dreamavoid_gym.evaluation import runner
from dreamavoid_gym.evaluation.episode import play
from dreamavoid_gym.evaluation.results import load_results
from dreamavoid_gym.evaluation.runner import evaluate
from dreamavoid_gym.evaluation.setup import Setup, Task


@pytest.fixture
def toy():
    return [Setup(Task("landing", toys.LANDING), "python:toys.shaky_pilot", None)]


def test_results_depend_on_neither_workers_nor_order(plug_id, checkpoint, tmp_path):
    setups = [Setup(Task("plug", plug_id), "small", checkpoint.folder)]
    alone = evaluate(setups, ["base", "dreamavoid"], range(3), tmp_path / "one", workers=1)
    evaluate(setups, ["dreamavoid"], range(2), tmp_path / "two", workers=1)
    shared = evaluate(setups, ["base", "dreamavoid"], range(3), tmp_path / "two", workers=2)
    assert timeless(shared) == timeless(alone)


def test_a_crash_is_an_error_and_only_it_runs_again(toy, tmp_path, monkeypatch):
    monkeypatch.setenv("LANDING_CRASHES", "1")
    first = evaluate(toy, ["base"], range(3), tmp_path)
    assert [result.success is None for result in first] == [False, True, False]
    assert "fell over" in first[1].error
    monkeypatch.setenv("LANDING_CRASHES", "0 2")
    second = evaluate(toy, ["base"], range(3), tmp_path)
    assert [result.error for result in second] == [None] * 3
    assert list(load_results(tmp_path)) == second


def test_scattered_crashes_never_block_a_resume(toy, tmp_path, monkeypatch):
    monkeypatch.setenv("LANDING_CRASHES", "0 10 20")
    evaluate(toy, ["base"], range(21), tmp_path)
    assert sum(result.success is None for result in evaluate(toy, ["base"], range(25), tmp_path)) == 3


def test_each_episode_is_saved_as_it_ends(toy, tmp_path, monkeypatch):
    run_episode = runner.run_episode

    def interrupted(setup, method, seed, *kept):
        if seed == 2:
            raise KeyboardInterrupt
        return run_episode(setup, method, seed, *kept)

    monkeypatch.setattr(runner, "run_episode", interrupted)
    with pytest.raises(KeyboardInterrupt):
        evaluate(toy, ["base"], range(5), tmp_path)
    assert [result.seed for result in load_results(tmp_path)] == [0, 1]


def test_a_rare_fallback_is_counted_and_a_broken_evaluator_stops_the_run(toy, tmp_path, monkeypatch):
    calls = iter(range(10_000))
    monkeypatch.setattr(parts, "consensus_scores", lambda situation, chunks: chunks[:, 0, 0] + 1 // next(calls))
    assert [result.fallbacks for result in evaluate(toy, ["consensus"], range(4), tmp_path / "rare")] == [1, 0, 0, 0]

    monkeypatch.setattr(parts, "consensus_scores", lambda situation, chunks: 1 // 0)
    with pytest.raises(DreamAvoidError, match=r"(?s)Stopped: consensus.*ZeroDivisionError"):
        evaluate(toy, ["consensus"], range(50), tmp_path / "broken")
    assert [result.success for result in load_results(tmp_path / "broken")] == [None] * runner.TROUBLE_LIMIT
    monkeypatch.undo()
    assert not any(
        result.error or result.fallbacks for result in evaluate(toy, ["consensus"], range(5), tmp_path / "broken")
    )


def test_other_settings_in_the_same_folder_are_refused(toy, tmp_path):
    evaluate(toy, ["base"], range(1), tmp_path)
    with pytest.raises(DreamAvoidError, match=r"shaky_pilot.*broken_pilot"):
        evaluate([replace(toy[0], policy_spec="python:toys.broken_pilot")], ["base"], range(1), tmp_path)


@pytest.mark.parametrize(
    ("name", "key"), [("run.json", "software"), ("run.json", "format"), ("policy.json", "answers")]
)
def test_an_edited_record_is_named_and_the_results_stay(toy, tmp_path, name, key):
    results = evaluate(toy, ["base"], range(1), tmp_path)
    (tmp_path / name).write_text(json.dumps(json.loads((tmp_path / name).read_text()) | {key: 2}))
    with pytest.raises(DreamAvoidError, match=f"{name} has {key}"):
        evaluate(toy, ["base"], range(2), tmp_path)
    assert list(load_results(tmp_path)) == results


def test_cameras_draw_only_for_decisions_and_change_nothing(plug, small, checkpoint, roll, monkeypatch):
    policy = DreamAvoidWrapper(small, checkpoint)
    expected, decisions, _ = roll(policy, plug, 0)
    draws, draw = [], CameraArray.draw
    monkeypatch.setattr(CameraArray, "draw", lambda self, data: draws.append(1) or draw(self, data))
    moments = list(play(policy.attach(plug), policy, 0))
    assert [moment.action.tolist() for moment in moments[1:]] == expected.tolist()
    assert len(draws) == len(decisions) + (len(expected) % 24 == 0)


def test_a_wrapper_that_may_read_images_always_gets_them(plug, small):
    policy = DreamAvoidWrapper(small, method="base")
    assert all("images" in moment.observation for moment in play(policy.attach(gym.Wrapper(plug)), policy, 0))


def test_an_env_that_never_reports_success_is_refused(tmp_path):
    policy = DreamAvoidWrapper(lambda observation: [[0.0]], method="base")
    with pytest.raises(DreamAvoidError, match="is_success"):
        list(play(gym.make("Pendulum-v1"), policy, 0))
