import json
import re
import signal

import numpy as np
import pytest

from dreamavoid_gym.cli.main import run_command
from dreamavoid_gym.data.episode import Episode
from dreamavoid_gym.evaluation.results import load_results
from dreamavoid_gym.evaluation.runner import evaluate
from dreamavoid_gym.evaluation.setup import Setup, Task
from dreamavoid_gym.learning.experience import Reader
from real import EMULATED
from real.__main__ import Real
from real.config_file import EXAMPLE
from real.emulator.env import EmulatedEnv
from real.voids import voided


@pytest.fixture
def config(tmp_path, monkeypatch):
    monkeypatch.setattr("torch.set_num_threads", lambda count: None)

    def write(seconds):
        patient = "feedback_seconds = 2\ncamera_seconds = 2\ntrigger_seconds = 10\nhoming_degrees_per_second = 30"
        text = EXAMPLE.read_text("utf-8").replace("episode_seconds = 20", f"episode_seconds = {seconds}\n{patient}")
        (tmp_path / "rig.toml").write_text(re.sub("(realsense = .*)", r"\1\nresize = [64, 64]", text), "utf-8")
        return str(tmp_path / "rig.toml")

    return write


def real(*args):
    run_command(Real, list(map(str, args)))


@pytest.mark.real
def test_emulated_trials_are_played_recorded_and_reported(config, tmp_path, checkpoint, capsys):
    out = tmp_path / "run"
    real("--emulate", "--config", config(8), "--episodes", 1, "--out", out)
    results = {result.method: result for result in load_results(out)}
    assert results["base"].interventions == 0 < results["dreamavoid"].interventions
    assert (out / "report.html").exists()
    assert "dreamavoid" in capsys.readouterr().out
    paths = sorted(out.glob("recordings/charger/*/0.npz"))
    for path in paths:
        episode, result = Episode.load(path), results[path.parent.name]
        assert (episode.success, len(episode.actions)) == (result.success, result.steps)
        assert set(episode.plan_steps) <= set(episode.frame_steps)
        assert np.array_equal(episode.plans[:-1], episode.chunks_from(episode.plan_steps[:-1], 24))
        assert np.abs(episode.states[-1] - episode.states[0]).max() > 0.2
    _, decisions = Reader(checkpoint.encoder, 3, 24, 4, 30, True, None).read(paths)  # As boundary learning does.
    assert len(decisions.chunk) == sum(len(result.decisions) for result in results.values())


@pytest.mark.real
def test_an_operator_judges_blind_quits_and_resumes(config, tmp_path, typist, monkeypatch, capsys):
    monkeypatch.setattr("real.emulator.env.open_keyboard", lambda: typist)
    command = ["--emulate", "--by-hand", "--config", config(0.2), "--episodes", 1, "--out", (out := tmp_path / "run")]
    with monkeypatch.context() as patch:
        patch.setattr(typist, "close", lambda: None)
        typist.replies = ["\n", "g", "s", "q"]
        with pytest.raises(SystemExit, match="130"):
            real(*command)
    [first] = load_results(out)
    assert first.success is True
    shown = [*typist.told, *re.findall("(?m)^(?!Saving|Note).*", "".join(capsys.readouterr()))]
    assert not re.search("base|dreamavoid", "".join(shown))

    # The stop key is pressed as each trial starts: once for the rig's fault, then for the policy's.
    monkeypatch.setattr("real.motion.Motion.follow", lambda *args: stop(typist))
    typist.replies = ["\n", "g", "v", "\n", "g", "f"]
    real(*command)
    [second] = [result for result in load_results(out) if result != first]
    assert (second.success, second.error, typist.replies) == (False, None, [])
    assert [(trial["method"], "stop key" in trial["reason"]) for trial in voided(out)] == [(second.method, True)]
    assert Episode.load(out / f"recordings/charger/{second.method}/0.npz").failed[-1]
    assert f"voided and redone: 1 of {second.method}" in capsys.readouterr().err


def stop(typist):
    typist.press(" ")
    while not typist.stop():
        pass


@pytest.fixture
def by_hand(config, tmp_path, typist, monkeypatch):
    monkeypatch.setattr("real.emulator.env.open_keyboard", lambda: typist)
    return ["--emulate", "--by-hand", "--config", config(1), "--episodes", 1, "--out", tmp_path / "run"]


@pytest.mark.real
def test_a_success_keyed_in_before_a_hold_stands(by_hand, tmp_path, typist, monkeypatch, until):
    def succeed_then_stop(*args):
        typist.press("s")
        until(typist.verdict)
        stop(typist)

    monkeypatch.setattr("real.motion.Motion.follow", succeed_then_stop)
    typist.replies = ["\n", "g", "f"]
    real(*by_hand, "--methods", "base")
    assert ([result.success for result in load_results(tmp_path / "run")], typist.replies) == ([True], ["f"])


@pytest.mark.real
@pytest.mark.parametrize(
    ("broken", "cause"),
    [("real.wrapper.RealTimeWrapper._score", "trigger died"), ("real.trigger.PolledTrigger.take", "decision failed")],
)
def test_a_voided_trial_does_not_show_the_method_that_is_played_again(
    by_hand, tmp_path, typist, monkeypatch, caplog, broken, cause
):
    monkeypatch.setattr(broken, lambda *args: 1 / 0)
    typist.replies = ["\n", "g", "q"]
    with pytest.raises(SystemExit, match="130"):
        real(*by_hand, "--methods", "dreamavoid")
    assert cause in voided(tmp_path / "run")[0]["reason"]
    assert "HOLDING" in "".join(typist.told)
    assert not re.search("trigger|decision|ZeroDivision", "".join(typist.told) + caplog.text)


@pytest.mark.real
@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGHUP])
def test_being_told_to_end_holds_the_arms_and_notes_the_trial(by_hand, tmp_path, typist, monkeypatch, request, number):
    inherited, worlds = signal.signal(number, signal.SIG_DFL), []  # Under nohup, SIGHUP is ignored.
    request.addfinalizer(lambda: signal.signal(number, inherited))

    def step(env, action, step=EmulatedEnv.step):
        worlds.append(env.world)
        step(env, action)
        assert signal.getsignal(number) != signal.SIG_DFL  # Which would end the tests too.
        signal.raise_signal(number)

    monkeypatch.setattr(EmulatedEnv, "step", step)
    typist.replies = ["\n", "g"]
    with pytest.raises(SystemExit, match="130"):
        real(*by_hand, "--methods", "base")
    assert [arm.log[-1].can_id for arm in worlds[0].arms.values()] == [0x157, 0x157]  # A hold ends with this frame.
    assert (len(voided(tmp_path / "run")), signal.getsignal(number)) == (1, signal.SIG_DFL)


def nan_policy(observation):
    nan_policy.calls += 1
    return observation["state"][None] * (1 if nan_policy.calls == 1 else np.nan)


@pytest.mark.real
def test_a_trial_that_keeps_breaking_stops_the_run_and_counts_for_nothing(config, tmp_path, monkeypatch, capsys):
    nan_policy.calls, out = 0, tmp_path / "run"
    monkeypatch.setattr("toys.still_pilot", nan_policy)
    with pytest.raises(SystemExit, match="2"):
        real("--emulate", "--config", config(1), "--policy=python:toys.still_pilot", "--methods=base", "--out", out)
    assert "3 times in a row" in capsys.readouterr().err
    assert (list(load_results(out)), len(voided(out))) == ([], 3)


@pytest.mark.real
def test_the_ordinary_runner_and_wrapper_work_unchanged(config, tmp_path, checkpoint):
    setup = Setup(Task("charger", f"real:{EMULATED}", {"config": config(0.2)}), "small", checkpoint.folder)
    [result] = evaluate([setup], ["dreamavoid"], range(1), tmp_path / "run", 1)
    assert (result.error, result.steps) == (None, 6)
    assert (
        "step_degrees 3" in json.loads((tmp_path / "run/run.json").read_bytes())["task charger"]["simulator"]["control"]
    )


@pytest.mark.real
def test_a_check_shows_the_arms_and_cameras(config, tmp_path, capsys):
    real("--emulate", "--check", "--config", config(1), "--out", tmp_path)
    assert re.search(r"right arm .* gripper 3\d", capsys.readouterr().out)
    assert len(list(tmp_path.glob("*.png"))) == 3


@pytest.mark.parametrize(
    ("args", "message"),
    [
        ([], "Give --config"),
        (["--config", EXAMPLE], "seen only the simulator"),
        (["--emulate", "--methods", "oracle"], "a robot cannot"),
        (["--emulate", "--task", "juggle"], "Unknown task"),
        (["--emulate", "--record-every", 0], "at least 1"),
    ],
)
def test_a_bad_command_is_refused_before_anything_is_opened(args, message, capsys):
    with pytest.raises(SystemExit, match="2"):
        real(*args)
    assert message in capsys.readouterr().err
