import numpy as np
import pytest

from dreamavoid_gym import DreamAvoidError, DreamAvoidWrapper
from dreamavoid_gym.data.episode import Episode
from dreamavoid_gym.learning.recording import record


@pytest.fixture
def episode(plug, small):
    policy = DreamAvoidWrapper(small, method="base")
    return record(policy.attach(plug), policy, 0, lambda step: step == 7)


def test_an_episode_comes_back_as_it_was_saved(episode, tmp_path):
    episode.save(tmp_path / "0.npz")
    np.testing.assert_equal(vars(Episode.load(tmp_path / "0.npz")), vars(episode))


def test_frames_and_whole_plans_are_kept_at_the_decisions(episode):
    steps = len(episode.actions)
    assert episode.frame_steps.tolist() == sorted({7, *range(0, steps, 24), steps})
    assert episode.plans.shape == (len(range(0, steps, 24)), 24, 14)
    np.testing.assert_array_equal(episode.plans.reshape(-1, 14)[:steps], episode.actions)


def test_a_truncated_episode_is_named(episode, tmp_path):
    path = tmp_path / "0.npz"
    episode.save(path)
    path.write_bytes(path.read_bytes()[:5000])
    with pytest.raises(DreamAvoidError, match=r"0\.npz"):
        Episode.load(path)


def test_plans_that_a_hazard_cut_short_are_recorded(plug, small, checkpoint):
    policy = DreamAvoidWrapper(small, checkpoint, hazard_score=2, hazard_share=0.25, early_threshold=1)
    episode = record(policy.attach(plug), policy, 0, lambda step: False)
    assert (set(np.diff(episode.plan_steps)), episode.plans.shape[1:]) == ({6, 24}, (24, 14))
