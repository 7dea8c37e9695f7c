import time
from dataclasses import replace

import numpy as np
import pytest
from manual import examples

from real import Hold
from real.config import RigConfig
from real.emulator.audit import joint_commands
from real.emulator.env import builtin_rig
from real.pacing import PERIOD

pytestmark = pytest.mark.real


def test_it_looks_and_acts_like_the_built_in_task(emulated, plug):
    env = emulated()
    (seen, _), (simulated, _) = env.reset(seed=0), plug.reset(seed=0)
    assert (env.observation_space, env.action_space) == (plug.observation_space, plug.action_space)
    assert seen in env.observation_space
    assert (seen["prompt"], seen["state"]) == (simulated["prompt"], pytest.approx(simulated["state"], abs=2e-3))
    for name, image in seen["images"].items():
        assert np.abs(image - simulated["images"][name].astype(int)).mean() < 2


def test_one_arm_has_seven_values(emulated):
    rig = builtin_rig()
    arm, camera = replace(rig.arms["right"], gripper_stroke_mm=50, home_gripper_mm=0), rig.cameras["front"]
    env = emulated(rig=RigConfig({"right": arm}, {"front": replace(camera, resize=(80, 60))}))
    seen, _ = env.reset(seed=0)
    seen, *_, info = env.step(seen["state"])
    assert (seen["state"].shape, info["sent"].shape, seen["images"]["front"].shape) == ((7,), (7,), (60, 80, 3))
    assert env.action_space.high[6] == pytest.approx(0.05)


def test_nothing_is_sent_without_the_operator_s_word(emulated, typist):
    env = emulated(typist)
    with pytest.raises(Hold, match="call reset"):
        env.step(env.look()["state"])
    typist.replies = ["q"]
    with pytest.raises(KeyboardInterrupt):
        env.reset(seed=1)
    env.close()
    assert not any(arm.log for arm in env.world.arms.values())


def test_homing_is_slow_and_starts_where_the_arm_is(emulated, plug):
    env = emulated(homing_degrees_per_second=15)
    start = env.look()["state"]
    seen, _ = env.reset(seed=1)
    times, commands = joint_commands(env.world.arms["right"].log)
    assert commands[0] / 1000 == pytest.approx(np.degrees(start[7:13]), abs=0.1)
    assert np.abs(np.diff(commands, axis=0)).max() <= 501
    assert 5 < np.ptp(commands, axis=0).max() / 1000 < 16 * np.ptp(times)
    assert seen["state"] == pytest.approx(plug.reset(seed=1)[0]["state"], abs=0.001)
    assert commands[-1] / 1000 == pytest.approx(np.degrees(plug.unwrapped.data.ctrl[7:13]), abs=0.001)


def test_the_stop_key_ends_homing(emulated, typist):
    env = emulated(typist, homing_degrees_per_second=1)
    typist.replies = ["\n"]
    env._arms[1].move = lambda *values, move=env._arms[1].move: (move(*values), typist.press(" "))
    with pytest.raises(Hold, match="stop key"):
        env.reset(seed=1)


def test_an_arm_far_outside_its_limits_is_not_powered(emulated, until):
    env = emulated()
    left = env.world.arms["left"]
    left.report = lambda position, with_drivers, report=left.report: report(np.r_[position[:5], 160_000, 0], True)
    until(lambda: env.look()["state"][5] > 2.7)
    with pytest.raises(Hold, match="J6 at 160°"):
        env.reset(seed=0)
    env.close()
    assert not any(arm.log for arm in env.world.arms.values())


def test_after_a_two_second_pause_there_is_no_jump_and_no_burst(emulated):
    env = emulated(lag_degrees=45)
    action = env.reset(seed=0)[0]["state"]
    env.step(action)
    paused_at = time.monotonic()
    time.sleep(2)
    action[[5, 12]] += np.radians([5, 20])
    resumed_at, infos = time.monotonic(), [env.step(action)[-1] for _ in range(12)]
    assert time.monotonic() - resumed_at > 11 * 0.95 * PERIOD
    assert infos[0]["resumed"]
    env.close()
    times, commands = joint_commands(env.world.arms["right"].log)
    assert not any((paused_at < times) & (times < resumed_at))
    assert np.abs(np.diff(commands[-14:-1], axis=0)).max() == 3000
    assert infos[-1]["sent"][12] == pytest.approx(action[12], abs=np.radians(5))


def test_a_chunk_is_blended_in_from_the_measured_pose(emulated):
    env = emulated()
    start = env.reset(seed=0)[0]["state"]
    sent = env.step(start + np.radians(2.5) * np.eye(14)[12])[-1]["sent"]
    assert np.degrees(sent[12] - start[12]) == pytest.approx(0.5, abs=0.05)


def test_the_operator_judges_at_the_time_limit_or_before(emulated, typist, until):
    typist.replies = ["\n", "g", "s", "\n", "g"]
    env = emulated(typist, episode_seconds=0.1)
    action = env.reset(seed=0)[0]["state"]
    assert [env.step(action)[1:4] for _ in range(3)] == [(0, False, False), (0, False, False), (1, False, True)]
    action = env.reset(seed=0)[0]["state"]
    typist.press("f")
    until(lambda: typist.verdict() is False)
    _, *ending, info = env.step(action + 0.02 * np.eye(14)[0])
    assert (ending, info["is_success"]) == ([0, True, False], False)
    assert info["sent"][0] == pytest.approx(action[0], abs=1e-3)  # That action was not sent.


def test_the_manual_s_example_runs(emulated, checkpoint, monkeypatch):
    monkeypatch.setattr("real.PiperXEnv", lambda *args, **options: emulated(episode_seconds=0.2, trigger_seconds=10))
    [example], scope = examples("docs/real.md"), {"folder": checkpoint.folder}
    exec(example.replace('"ws://127.0.0.1:8000", "runs/cup/checkpoint"', '"small", folder'), scope)
    assert scope["truncated"] and scope["policy"].trigger.polls
