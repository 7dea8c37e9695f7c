import threading

import numpy as np
import pytest
import toys

from dreamavoid_gym import DreamAvoidWrapper
from dreamavoid_gym.errors import NonFiniteActionError


def wrapped(**options):
    return DreamAvoidWrapper(toys.shaky_pilot, **{"method": "consensus"} | options)


def explode(*arguments):
    raise RuntimeError("out of memory")


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"selector": explode}, "out of memory"),
        ({"proposer": explode}, "out of memory"),
        ({"trigger": explode}, "out of memory"),
        ({"trigger": lambda situation: np.nan}, "trigger gave"),
        ({"selector": lambda _, chunks: np.full(len(chunks), np.nan)}, "finite"),
        ({"selector": lambda _, chunks: np.zeros(3)}, "shape (3,) for 8"),
        ({"proposer": lambda prior, count, rng: np.full((count, 5, 2), np.inf)}, "finite"),
        ({"selector": explode, "time_limit": 5.0}, "out of memory"),
    ],
)
def test_when_a_part_fails_the_base_chunk_runs_and_that_is_reported(landing, roll, caplog, options, cause):
    actions, decisions, _ = roll(wrapped(**options), landing, 0)
    np.testing.assert_array_equal(actions, roll(wrapped(method="base"), landing, 0)[0])
    assert all(cause in decision["fallback"] and not decision["intervened"] for decision in decisions)
    assert cause in caplog.text


def test_a_selector_that_hangs_is_abandoned(landing, roll):
    release = threading.Event()
    actions, decisions, _ = roll(wrapped(selector=lambda *_: release.wait(), time_limit=0.02), landing, 0)
    release.set()
    np.testing.assert_array_equal(actions, roll(wrapped(method="base"), landing, 0)[0])
    assert "took more than 0.02 s" in decisions[0]["fallback"]
    assert "still busy" in decisions[1]["fallback"]  # Threads do not pile up.


def test_non_finite_candidates_and_scores_are_dropped(landing, roll):
    values = np.array([np.nan, 0.1, 0.2, 0.3])
    policy = wrapped(
        proposer=lambda prior, count, rng: values[:, None, None] * np.ones((5, 2)),
        selector=lambda _, chunks: np.where(chunks[:, 0, 0] > 0.25, np.inf, chunks[:, 0, 0]),
    )
    actions, decisions, _ = roll(policy, landing, 0)
    np.testing.assert_array_equal(actions, 0.2)
    assert decisions[0]["scores"] == [None, 0.1, 0.2, None]


@pytest.mark.parametrize("method", ["base", "consensus"])
def test_a_non_finite_action_is_never_given_out(landing, method):
    with pytest.raises(NonFiniteActionError):
        DreamAvoidWrapper(toys.broken_pilot, method=method)(landing.reset()[0])


@pytest.mark.parametrize(("chance", "scored"), [(0.99, 8), (0.2, 8 + 2 * 10)])
def test_dreamavoid_draws_more_only_while_all_look_bad(landing, roll, chance, scored):
    def selector(situation, chunks):
        return np.full(len(chunks), chance)

    selector.scores_are_chances = True
    policy = wrapped(method="dreamavoid", trigger="always", selector=selector, redraws=2, redraw_candidates=10)
    assert len(roll(policy, landing, 0)[1][0]["scores"]) == scored


@pytest.mark.parametrize(("gain", "chosen"), [(0.09, 0), (0.11, 3)])
def test_dreamavoid_leaves_the_base_chunk_only_for_a_gain_above_the_margin(landing, roll, gain, chosen):
    def selector(situation, chunks):
        return 0.5 + gain * (np.arange(len(chunks)) == 3)

    selector.scores_are_chances = True
    policy = wrapped(method="dreamavoid", trigger="always", selector=selector, redraws=0, margin=0.1)
    assert roll(policy, landing, 0)[1][0]["chosen"] == chosen


def gloomy(situation, chunks):
    """Sees no way out at step 5."""
    return np.full(len(chunks), 0.1 if situation.step == 5 else 0.99)


gloomy.scores_are_chances = True
GLOOMY = {"method": "dreamavoid", "trigger": "always", "selector": gloomy}


def test_a_hazard_is_reported_and_only_part_of_its_chunk_runs(landing, roll):
    told = []
    _, decisions, _ = roll(wrapped(**GLOOMY, hazard_share=0.4, on_hazard=told.append), landing, 0)
    assert [(each["step"], each["hazard"]) for each in decisions][:4] == [
        (0, False),
        (5, True),
        (7, False),
        (12, False),
    ]
    assert [decision.step for decision in told] == [5]


def test_the_hazard_callback_can_stop_the_robot_before_the_chunk_runs(landing, roll):
    policy = wrapped(**GLOOMY, on_hazard=explode)
    with pytest.raises(RuntimeError, match="out of memory"):
        roll(policy, landing, 0)
    assert (policy.step, len(policy.plan)) == (5, 0)


def test_infer_gives_a_hazardous_chunk_whole(landing):
    policy, observation = wrapped(**GLOOMY, hazard_share=0.4), landing.reset(seed=0)[0]
    answer = [policy.infer(observation) for _ in range(2)][1]
    assert (len(answer["actions"]), answer["dreamavoid"]["hazard"]) == (5, True)


def test_redraws_end_with_the_time_limit_and_the_best_so_far_runs(landing, roll):
    release = threading.Event()

    def slow_to_redraw(situation, chunks):
        return np.linspace(0, 0.4, 8) if len(chunks) == 8 else release.wait()

    slow_to_redraw.scores_are_chances = True
    policy = wrapped(**GLOOMY | {"selector": slow_to_redraw}, time_limit=0.3)
    [decision] = roll(policy, landing, 0, steps=1)[1]
    release.set()
    assert (decision["chosen"], decision["fallback"], decision["hazard"]) == (7, None, True)
