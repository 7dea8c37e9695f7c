"""Files written by earlier releases. They are never made again."""

from pathlib import Path

import numpy as np
import pytest
import toys

from dreamavoid_gym import METHODS, DreamAvoidWrapper
from dreamavoid_gym.data.episode import Episode
from dreamavoid_gym.evaluation.results import load_results
from dreamavoid_gym.reporting.summary import summarise_results

pytestmark = pytest.mark.parametrize(
    "stored", sorted(Path(__file__).with_name("stored").iterdir()), ids=lambda path: path.name
)


def test_a_checkpoint_decides_as_it_did(stored, landing, roll):
    compared = 0
    for result in load_results(stored / "results"):
        when = METHODS[result.method].trigger  # Named, so that it acts whatever its validation said.
        policy = DreamAvoidWrapper(toys.shaky_pilot, stored / "checkpoint", method=result.method, trigger=when)
        _, decisions, info = roll(policy, landing, result.seed)
        assert info["is_success"] == result.success
        for now, then in zip(decisions, result.decisions, strict=True):
            np.testing.assert_allclose(now["scores"] or [], then["scores"] or [], atol=1e-3)
            compared += bool(then["scores"])
    assert compared > 4


def test_an_episode_opens_whole(stored):
    episode = Episode.load(stored / "episode.npz")
    assert (episode.actions.shape, episode.plans.shape, episode.images["top"].shape) == (
        (20, 2),
        (4, 5, 2),
        (5, 32, 32, 3),
    )


def test_results_are_reported(stored):
    methods = summarise_results(load_results(stored / "results"))["methods"]
    assert {name: row["trials"] for name, row in methods.items()} == dict.fromkeys(
        ["base", "gpc-rank", "da-abl", "dreamavoid"], 1
    )
