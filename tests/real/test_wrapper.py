import threading
import time

import numpy as np
import pytest
import torch

from dreamavoid_gym import DreamAvoidWrapper
from dreamavoid_gym.observation import read_observation
from dreamavoid_gym.situation import Situation
from dreamavoid_gym.trigger.history import FrameHistory
from real import Hold, RealTimeWrapper
from real.config import Control

SEEN = {"state": np.zeros(2)}


def wrapped(trigger, method="random", **control):
    control = Control(**{"trigger_hz": 30, "trigger_seconds": 10} | control)
    return RealTimeWrapper(lambda seen: np.zeros((50, 2)), method=method, trigger=trigger, control=control)


def test_the_loop_goes_on_while_the_trigger_thinks(until):
    thinking, done = threading.Event(), threading.Event()

    def trigger(situation):
        if situation.step:
            thinking.set()
            done.wait()
        return 0

    policy = wrapped(trigger)
    policy(SEEN), policy(SEEN)
    until(thinking.is_set)
    assert len([policy(SEEN) for _ in range(120)]) == 120
    assert (policy.decision.step, policy.decision.trigger, policy.trigger.polls) == (100, [0], 1)
    done.set()


def test_it_is_polled_no_faster_than_its_rate():
    calls = []
    policy = wrapped(lambda situation: calls.append(time.monotonic()) or 0, trigger_hz=10)
    started = time.monotonic()
    while len(calls) < 3:
        policy(SEEN)
        time.sleep(0.001)
    assert calls[2] - started >= 0.2


def test_a_passing_spike_cuts_the_chunk_short_and_causes_one_dream(until):
    policy = wrapped(lambda situation: float(situation.step == 1))
    for polls in (1, 2):
        policy(SEEN)
        until(lambda: policy.trigger.polls >= polls)  # noqa: B023
    decisions = {}
    for _ in range(60):
        policy(SEEN)
        decisions[policy.decision.step] = policy.decision.intervened
    [dream] = [step for step, intervened in decisions.items() if intervened]
    assert dream in (2, 3)
    assert max(decisions) == dream + 50


@pytest.mark.parametrize(
    ("trouble", "message"),
    [
        (lambda: 1 / 0, "died of ZeroDivisionError"),
        (lambda: np.nan, "nan"),
        (lambda: time.sleep(5), "no score for 0.4"),
    ],
)
def test_a_dead_trigger_stops_the_loop(until, trouble, message):
    policy = wrapped(
        lambda situation: trouble() if situation.step else 0, trigger_seconds=0.4 if "0.4" in message else 9
    )
    with pytest.raises(Hold, match=message):
        until(lambda: policy(SEEN) is None)


@pytest.mark.parametrize(("seconds", "skipped"), [(0.05, [0, 22, 23, 24]), (0.5, [])])
def test_a_poll_gives_way_to_a_replan_unless_it_would_always_have_to(seconds, skipped):
    policy, offers = wrapped(lambda situation: 0), {}
    policy.replan, policy.trigger.seconds = 24, seconds
    policy.trigger.peak = policy.trigger._latest = np.zeros(1)
    policy.trigger.offer = lambda step, observation, to_score: offers.update({step: to_score})
    for _ in range(30):
        policy(SEEN)
    assert [step for step, to_score in offers.items() if not to_score] == skipped


def test_methods_that_watch_for_nothing_start_no_trigger():
    assert wrapped(None, "base").trigger is wrapped(None, "consensus").trigger is None


def test_the_learned_trigger_scores_the_frames_that_training_pooled(checkpoint, small):
    rng, policy = np.random.default_rng(0), RealTimeWrapper(small, checkpoint)
    frames = [
        {"images": {name: rng.integers(0, 255, (64, 64, 3), np.uint8) for name in checkpoint.interface.cameras}}
        | {"state": np.zeros(14)}
        for _ in range(60)
    ]
    for now in (0, 30, 59):
        history = FrameHistory(checkpoint.encoder, 3, 24)
        for step in range(now):
            history.remember(step, read_observation(frames[step]))
        with torch.no_grad():
            expected = checkpoint.trigger.score(Situation(frames[now], now, 24, rng, history))
            assert policy._score(list(enumerate(frames[: now + 1]))[-49:]) == expected
    assert policy._timing.early == DreamAvoidWrapper(small, checkpoint)._timing.early
