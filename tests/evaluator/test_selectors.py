from types import SimpleNamespace

import gymnasium as gym
import numpy as np
import pytest
import toys

from dreamavoid_gym import DreamAvoidError, DreamAvoidWrapper
from dreamavoid_gym.evaluator.untrained import consensus_scores


def test_consensus_picks_the_medoid_of_the_steps_that_will_run():
    candidates = np.array([[0, 0], [1, 90], [2, 0], [0.9, 0], [9, 0]], float)[..., None]
    assert consensus_scores(SimpleNamespace(replan=1), candidates).argmax() == 1


@pytest.mark.parametrize("name", ["da-vanilla", "da-abl", "gpc-rank", "dreamavoid"])
def test_one_batched_pass_scores_each_candidate_as_it_would_alone(plug, small, checkpoint, roll, name):
    score, pairs = checkpoint.evaluators[name].score, []

    def selector(situation, candidates):
        pairs.append((score(situation, candidates), [score(situation, chunk[None])[0] for chunk in candidates]))
        return pairs[-1][0]

    roll(DreamAvoidWrapper(small, checkpoint, method="da-abl", selector=selector), plug, 0)
    [(together, alone)] = pairs
    np.testing.assert_allclose(together, alone, atol=1e-4)
    assert len(set(alone)) > 1


@pytest.mark.parametrize("name", ["da-abl", "gpc-rank", "dreamavoid"])
def test_jitter_on_the_idle_arm_changes_no_score(plug, small, checkpoint, roll, name):
    score, pairs = checkpoint.evaluators[name].score, []

    def selector(situation, candidates):
        pairs.append((score(situation, candidates), score(situation, candidates + 1e-4 * (np.arange(14) < 6))))
        return pairs[-1][0]

    roll(DreamAvoidWrapper(small, checkpoint, method="da-abl", selector=selector), plug, 1)
    np.testing.assert_allclose(*pairs[0], atol=1e-3)


def test_what_the_oracle_foresees_is_what_happens(plug, small, checkpoint, roll):
    outcomes = set()
    for seed in range(12):
        _, decisions, info = roll(
            DreamAvoidWrapper(small, checkpoint, method="oracle", trigger="once", candidates=1), plug, seed
        )
        [foreseen] = [decision["scores"][0] for decision in decisions if decision["intervened"]]
        assert foreseen == pytest.approx(2 if info["is_success"] else info["progress"], abs=1e-5)
        outcomes.add(info["is_success"])
    assert outcomes == {True, False}


def test_the_oracle_refuses_to_run_without_the_bare_simulator(plug, landing, small):
    with pytest.raises(DreamAvoidError, match="attach"):
        DreamAvoidWrapper(small, method="oracle", trigger="always")(plug.reset(seed=0)[0])
    for env in (landing, gym.wrappers.ClipAction(plug)):
        with pytest.raises(DreamAvoidError, match="save_state"):
            DreamAvoidWrapper(toys.shaky_pilot, method="oracle", trigger="always").attach(env)
