import json
import socket
from dataclasses import replace

import pytest
import toys

from benchmarks.builtin import checks
from benchmarks.builtin.__main__ import Builtin
from benchmarks.builtin.curve import Curve
from dreamavoid_gym import DreamAvoidError
from dreamavoid_gym.cli.benchmark import Benchmark
from dreamavoid_gym.cli.main import main, run_command
from dreamavoid_gym.evaluation.results import load_results
from dreamavoid_gym.evaluation.setup import Task
from dreamavoid_gym.learning.recipe import Recipe
from dreamavoid_gym.proposer.defaults import PAPER_PROPOSALS
from dreamavoid_gym.seeds import is_test_seed
from dreamavoid_gym.serving.server import PolicyServer

STEPS = {"encoder_steps": 5, "trigger_steps": 60, "evaluator_steps": 5, "perception_steps": 5}
TINY = Recipe(demonstrations=2, rollouts=2, explorations=8, validations=1, verdicts=1, **STEPS)
TASKS = [Task(name, toys.LANDING, proposal=PAPER_PROPOSALS["libero/10"]) for name in ("near", "far")]


@pytest.fixture
def silent_address():
    """A port that is ours and has no listener."""
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        yield f"ws://127.0.0.1:{held.getsockname()[1]}"


def test_with_no_checkpoint_it_prints_a_plan_and_learns_from_the_served_policy(tmp_path, capsys):
    with PolicyServer(toys.shaky_pilot, port=0) as server:
        command = Benchmark(policy=server.url, episodes=2, out=tmp_path / "first")
        command.run_tasks("builtin", TASKS, TINY)
        assert "No checkpoint for near, far. The plan" in capsys.readouterr().err
        training = tmp_path / "first" / "training"
        replace(command, checkpoint=training, out=tmp_path / "again").run_tasks("builtin", TASKS, TINY)
        assert "The plan" not in capsys.readouterr().err
        with pytest.raises(DreamAvoidError, match="serves one task"):
            replace(command, checkpoint=training / "near" / "checkpoint").run_tasks("builtin", TASKS, TINY)
    first, again = ([one.success for one in load_results(tmp_path / name)] for name in ("first", "again"))
    assert len(first) == 8 and first == again
    assert not any(is_test_seed(int(path.stem)) for path in training.rglob("*.npz"))
    settings = json.loads((training / "far" / "checkpoint" / "checkpoint.json").read_text())["settings"]
    assert (settings["candidates"], settings["noise_level"]) == (4, 0.5)


def test_a_missing_simulator_and_server_are_both_named_before_anything_is_written(
    silent_address, tmp_path, monkeypatch
):
    def missing():
        raise DreamAvoidError("Run: pip install the-simulator")

    monkeypatch.setattr(checks, "CHECKS", {"versions": missing})
    with pytest.raises(DreamAvoidError, match=r"(?s)the-simulator.*cannot be reached.*dreamavoid serve"):
        Benchmark(policy=silent_address, out=tmp_path / "run").run_tasks("builtin", TASKS, TINY)
    assert not (tmp_path / "run").exists()


def test_doctor_lists_every_benchmark_and_fails_only_for_the_one_asked(silent_address, capsys):
    main(["doctor", "--json"])
    found = json.loads(capsys.readouterr().out)
    assert list(found) == ["builtin", "libero", "simplerenv", "robotwin"]
    assert found["builtin"][0]["ok"] and " through " in found["builtin"][0]["detail"]
    with pytest.raises(SystemExit) as stop:
        main(["doctor", "builtin", "--policy", silent_address])
    assert stop.value.code == 1 and "FAIL  server" in capsys.readouterr().out
    main(["doctor", "builtin", "--policy", silent_address.removeprefix("ws://")])
    assert "is not checked" in capsys.readouterr().err


@pytest.mark.parametrize(("query", "interval"), [("", 2), ("?replan=4", 4)])
def test_base_alone_replans_as_the_protocol_says_unless_the_policy_does(query, interval, tmp_path):
    with PolicyServer(toys.shaky_pilot, port=0) as server:
        command = Benchmark(policy=server.url + query, methods="base", episodes=1, out=tmp_path)
        command.run_tasks("builtin", TASKS[:1], replace(TINY, replan=2))
    [result] = load_results(tmp_path)
    assert [decision["step"] for decision in result.decisions] == list(range(0, 20, interval))
    assert json.loads((tmp_path / "run.json").read_text())["task near"]["replan"] == interval


def test_training_options_beside_a_ready_checkpoint_are_pointed_out(monkeypatch, capsys):
    monkeypatch.setattr(Builtin, "run_and_report", lambda *_: None)
    run_command(Builtin, [])
    assert "Only training reads" not in capsys.readouterr().err
    run_command(Builtin, ["--noise-level=0.9"])
    assert "Only training reads --noise-level." in capsys.readouterr().err


def test_a_method_that_training_would_not_learn_is_refused_first(tmp_path, capsys):
    with pytest.raises(SystemExit):
        run_command(Builtin, ["--training-seed=1", "--methods=controls", f"--out={tmp_path}"])
    assert "need --rivals da-abl,gpc-rank,no-dream,fine-tuned" in capsys.readouterr().err
    assert not (tmp_path / "training").exists()


def test_the_curve_has_a_point_for_each_round(tmp_path, capsys):
    command = Benchmark(policy="python:toys.shaky_pilot", episodes=1, out=tmp_path, training_seed=3)
    command.run_tasks("builtin", TASKS[:1], replace(TINY, rounds=2))
    assert json.loads((tmp_path / "training" / "near" / "training.json").read_text())["seed"] == 3
    capsys.readouterr()
    run_command(Curve, [str(tmp_path), "--episodes=4"])
    assert [line.split()[0] for line in capsys.readouterr().out.splitlines()] == ["3", "10"]
    assert "<svg" in (tmp_path / "curve.svg").read_text("utf-8")
