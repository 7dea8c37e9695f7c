import signal
import threading
import time

import numpy as np
import pytest

from dreamavoid_gym import DreamAvoidError
from real import Hold, RealTimeWrapper, frames
from real.emulator.audit import joint_commands
from real.emulator.drills import seconds_to_hold

pytestmark = pytest.mark.real


def is_holding(arm):
    return arm.log[-1].can_id == frames.JOINT_COMMANDS[-1]


@pytest.fixture
def lateness():
    """Return how late, in all, a thread that only sleeps has been since a given time: the machine's own delay."""
    naps, done = [], threading.Event()

    def nap():
        while not done.is_set():
            started = time.monotonic()
            time.sleep(0.005)
            naps.append((time.monotonic(), time.monotonic() - started - 0.005))

    threading.Thread(target=nap, daemon=True).start()
    yield lambda since: sum(late for ended, late in naps if ended > since)
    done.set()


@pytest.mark.parametrize(
    ("drill", "timeout", "reason"),
    [
        ("silent_bus", "feedback_seconds", "right arm .* silent"),
        ("stale_joint_pair", "feedback_seconds", "silent on 0x2A6"),
        ("collision", None, "a collision"),
        ("frozen_camera", "camera_seconds", "camera front gave no new frame"),
        ("nan_action", None, "not finite"),
        ("stalled_evaluator", "decision_seconds", "stalled"),
    ],
)
def test_a_fault_ends_in_a_hold_that_outlasts_it(emulated, lateness, drill, timeout, reason):
    env = emulated(**{timeout: 1} if timeout else {})
    seconds = seconds_to_hold(env, drill)
    held_at = max(arm.log[-1].time for arm in env.world.arms.values())
    time.sleep(0.05)
    assert seconds < 0.1 + 3 * lateness(held_at - seconds)
    sent = [len(arm.log) for arm in env.world.arms.values()]
    with pytest.raises(Hold, match=reason):
        env.step(env.look()["state"])  # Looking waits until all is well again.
    env.close()
    assert [len(arm.log) for arm in env.world.arms.values()] == sent
    assert all(arm.powered and arm.grips for arm in env.world.arms.values())


def test_a_hold_stops_a_lagging_arm_where_it_is_and_keeps_its_grip(emulated, until):
    env = emulated(speed_percent=1, lag_degrees=5)
    action, right = env.reset(seed=0)[0]["state"], env.world.arms["right"]
    start, action[13] = np.degrees(action[12]), 0.02
    action[12] += np.radians(25)
    with pytest.raises(Hold, match="does not follow: J6"):
        for _ in range(20):
            env.step(action)
    until(lambda: is_holding(right))
    *_, before, held = joint_commands(right.log)[1][:, 5] / 1000
    assert start - 0.1 < held < before - 4
    assert right.target[6] < 1e6 * env.look()["state"][13] - 2000


def test_a_hold_does_not_chase_a_stale_or_absurd_reading(emulated, until):
    env = emulated(feedback_seconds=1)
    action, right = env.reset(seed=0)[0]["state"], env.world.arms["right"]
    right.muted = {0x2A7}
    action[12] += np.radians(4)
    for _ in range(6):
        env.step(action)
    until(lambda: env.guard.reason and is_holding(right))
    assert right.target[5] / 1000 == pytest.approx(np.degrees(action[12]), abs=0.01)

    left, arm = env.world.arms["left"], env._arms[0]
    left.muted, before = {0x2A5}, arm.command[:2].tolist()
    absurd = left._can.Message(arbitration_id=0x2A5, data=frames.PAIR.pack(140_000, 0), is_extended_id=False)
    until(lambda: left._bus.send(absurd) or arm.feedback.position()[0] == 140_000)
    arm.hold()
    assert arm.command[:2].tolist() == before


def test_the_stop_key_holds_in_the_middle_of_a_dream(emulated, typist, until):
    typist.replies = ["\n", "g"]
    env = emulated(typist)

    def dream(situation, candidates):
        typist.press(" ")
        until(lambda: all(map(is_holding, env.world.arms.values())))
        return np.zeros(len(candidates))

    seen = env.step(env.reset(seed=0)[0]["state"])[0]
    until(lambda: not any(map(is_holding, env.world.arms.values())))
    policy = RealTimeWrapper(lambda seen: seen["state"][None], method="consensus", selector=dream)
    with pytest.raises(Hold, match="stop key"):
        env.step(policy(seen))
    assert policy.decision.intervened
    until(lambda: typist.told[-1].startswith("HOLDING"))


def test_a_blocked_bus_does_not_keep_the_other_arm_from_holding(emulated, until):
    env = emulated()
    env.step(env.reset(seed=0)[0]["state"])
    left, right = env.world.arms.values()
    until(lambda: not (is_holding(left) or is_holding(right)))
    with env._arms[0].lock:  # As a send that never returns would.
        env.world.arms["left"].status = 7
        until(lambda: is_holding(right))
        assert not is_holding(left)
    until(lambda: is_holding(left))


def test_a_failed_send_holds_both_arms_and_the_hold_is_sent_again(emulated, until):
    env = emulated()
    action, (left, right) = env.reset(seed=0)[0]["state"], env.world.arms.values()
    env.step(action)
    bus = env._arms[1]._link._port.send_bus
    bus.send = None
    with pytest.raises(Hold, match="failed"):
        env.step(action)
    until(lambda: is_holding(left) and not is_holding(right))
    del bus.send
    until(lambda: is_holding(right))


def ctrl_c(seen):
    signal.raise_signal(signal.SIGINT)


def dead_server(seen):
    raise DreamAvoidError("The policy server gave no reply.")


@pytest.mark.parametrize("policy", [ctrl_c, dead_server, lambda seen: 1 / 0])
def test_whatever_ends_a_user_s_loop_leaves_the_arms_holding(emulated, policy):
    with pytest.raises((KeyboardInterrupt, DreamAvoidError, ZeroDivisionError)), emulated() as env:
        seen = env.step(env.reset(seed=0)[0]["state"])[0]
        env.step(RealTimeWrapper(policy, method="base")(seen))
    assert all(is_holding(arm) and arm.powered and arm.grips for arm in env.world.arms.values())


def test_a_motor_that_goes_off_is_not_turned_on_again_unasked(emulated, until):
    env = emulated()
    env.reset(seed=0)
    env.world.arms["left"].powered = False
    assert "motor off" in until(lambda: env.guard.reason)
    env.close()
    assert not env.world.arms["left"].powered
