import json
from contextlib import closing
from dataclasses import replace
from pathlib import Path

import commands
import mishaps
import numpy as np
import pytest

from dreamavoid_gym import DreamAvoidError
from dreamavoid_gym.cli.flags import RunFlags
from dreamavoid_gym.cli.main import main
from dreamavoid_gym.evaluation.fingerprint import Answers, answers_differ, policy_digest
from dreamavoid_gym.evaluation.runner import evaluate
from dreamavoid_gym.evaluation.setup import Setup, Task
from dreamavoid_gym.serving.server import PolicyServer

SETUP = Setup(Task("unlucky", mishaps.UNLUCKY), mishaps.PILOT, None)


def bare(policy, episodes=8):
    main(["eval", f"--env={mishaps.UNLUCKY}", f"--policy={policy}", "--methods=base", f"--episodes={episodes}"])


def cut_short(policy, monkeypatch):
    with monkeypatch.context() as patch, pytest.raises(SystemExit):
        patch.setenv("LANDING_CRASHES", "3 4 5")
        bare(policy)


def episodes_by_folder():
    return {run.name: len(list(run.glob("episodes/*/*/*.json"))) for run in Path().glob("runs/*/*/seed-*")}


@pytest.fixture(params=["seeded", "unseeded", "served"])
def policy(request, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    if request.param == "served":
        with PolicyServer(policy=mishaps.PILOT, port=0) as server:
            yield server.url
    else:
        yield mishaps.PILOT if request.param == "seeded" else mishaps.UNSEEDED


def test_the_bare_command_resumes_only_an_unfinished_run_of_the_same_policy(policy, monkeypatch, capsys):
    cut_short(policy, monkeypatch)
    with monkeypatch.context() as patch:
        patch.setenv("BIAS", "0.3")
        bare(policy, 2)
    assert episodes_by_folder() == {"seed-0": 6, "seed-0.2": 2}
    assert "already" not in capsys.readouterr().err
    bare(policy)
    assert episodes_by_folder() == {"seed-0": 8, "seed-0.2": 2}
    said = capsys.readouterr().err
    assert "3 episodes are already" in said and "A small change can go unseen" in said
    bare(policy, 1)
    assert episodes_by_folder() == {"seed-0": 8, "seed-0.2": 2, "seed-0.3": 1}


def test_a_learned_checkpoint_is_found_again_but_not_for_another_policy(tmp_path, monkeypatch):
    def folder():
        flags = RunFlags(policy=mishaps.PILOT)
        with closing(flags.pool):
            return flags.training_folder(replace(SETUP, task=Task(mishaps.UNLUCKY, mishaps.UNLUCKY)), tmp_path)

    first = folder()
    training = ["train", f"--env={mishaps.UNLUCKY}", f"--policy={mishaps.PILOT}", *commands.TINY_RECIPE]
    main([*training, f"--out={first}"])
    assert folder() == first
    monkeypatch.setenv("BIAS", "0.1")
    assert folder() == first.with_name(f"{first.name}.2")
    with pytest.raises(SystemExit, match="2"):
        main([*training, f"--out={first}"])
    monkeypatch.undo()

    # Methods that need the checkpoint join a run that had none, unless that changes one that has run.
    trained = replace(SETUP, checkpoint_folder=first / "checkpoint")
    evaluate([SETUP], ["base", "consensus"], range(1), tmp_path / "run")
    assert len(evaluate([trained], ["base", "dreamavoid"], range(2), tmp_path / "run")) == 4
    with pytest.raises(DreamAvoidError, match="checkpoint of consensus was None"):
        evaluate([trained], ["consensus"], range(2), tmp_path / "run")


def test_tasks_methods_and_episodes_can_be_added_but_nothing_changed(tmp_path, monkeypatch):
    other = replace(SETUP, task=Task("other", mishaps.UNLUCKY))
    evaluate([SETUP], ["base"], range(1), tmp_path)
    evaluate([other], ["base", "consensus"], range(2), tmp_path)
    record = json.loads((tmp_path / "run.json").read_text())
    assert record["task unlucky"]["simulator"] == record["task other"]["simulator"] == mishaps.Unlucky().describe()
    assert record["seed"] == 0 and record["software"][0]["numpy"] == np.__version__
    with pytest.raises(DreamAvoidError, match="seed was 0 and is now 1"):
        evaluate([SETUP], ["base"], range(1, 3), tmp_path)
    with pytest.raises(DreamAvoidError, match="size was None and is now 16"):
        evaluate([replace(SETUP, task=Task("unlucky", mishaps.UNLUCKY, {"size": 16}))], ["base"], range(1), tmp_path)
    monkeypatch.setenv("RENDERER", "rays")
    with pytest.raises(DreamAvoidError, match="renderer was 'numpy' and is now 'rays'"):
        evaluate([SETUP], ["base"], range(1), tmp_path)
    monkeypatch.setenv("BIAS", "0.1")
    with pytest.raises(DreamAvoidError, match="another policy"):
        evaluate([SETUP], ["base"], range(1), tmp_path)
    assert json.loads((tmp_path / "run.json").read_text()) == record


def test_the_builtin_task_describes_itself(plug):
    plug.reset(seed=0)
    before = plug.unwrapped.observe()["images"]
    assert {"renderer", "success", "mujoco"} == {key for key, value in plug.unwrapped.describe().items() if value}
    np.testing.assert_equal(plug.unwrapped.observe()["images"], before)


def test_unseeded_samples_are_told_apart_only_if_their_policies_differ():
    rng = np.random.default_rng(0)

    def answers(mean, scene="same"):
        return Answers(scene, False, rng.normal(mean, 1, (10, 10, 7)).tolist())

    assert not any(answers_differ(answers(0), answers(0)) for _ in range(10))
    assert all(answers_differ(answers(0), answers(1)) for _ in range(5))
    assert not answers_differ(answers(0), answers(1, "another scene"))


def test_a_policys_folder_is_known_by_its_weights(tmp_path):
    specs = f"lerobot:{tmp_path}?replan=4", f"openpi:pi05_libero:{tmp_path}", f"groot:{tmp_path}"
    (tmp_path / "model.safetensors").write_bytes(b"first")
    first = set(map(policy_digest, specs))
    (tmp_path / "eval.log").write_text("a line")
    assert set(map(policy_digest, specs)) == first and len(first) == 1
    (tmp_path / "model.safetensors").write_bytes(b"second")
    assert policy_digest(specs[0]) not in {*first, None}
    assert policy_digest("lerobot:someone/on-the-hub") is None


def test_a_run_resumes_with_a_longer_timeout(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with PolicyServer(policy=mishaps.PILOT, port=0) as server:
        cut_short(server.url, monkeypatch)
        bare(f"{server.url}?timeout=300")
    assert episodes_by_folder() == {"seed-0": 8}
