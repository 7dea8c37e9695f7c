import numpy as np
import pytest

from dreamavoid_gym import DreamAvoidError, DreamAvoidWrapper
from dreamavoid_gym.evaluation.episode import play


class Remembers:
    """Notes the frames it is given."""

    frames = 3

    def __init__(self, replan, act=lambda frames: np.zeros((8, 2))):
        self.replan, self.act, self.given = replan, act, []

    def sample_chunk(self, observations):
        self.given.append(observations)
        return self.act(observations)


@pytest.mark.parametrize(
    ("replan", "expected"),
    [
        (1, [[0, 0, 0], [0, 0, 1], [0, 1, 2]]),
        (2, [[0, 0, 0], [0, 1, 2], [2, 3, 4]]),
        (5, [[0, 0, 0], [3, 4, 5], [8, 9, 10]]),
    ],
)
def test_the_policy_gets_consecutive_frames_stepwise_and_through_infer(replan, expected):
    inner = Remembers(replan)
    policy, buffer = DreamAvoidWrapper(inner, method="base"), np.zeros(())
    for _ in range(2):  # Nothing survives a reset.
        policy.reset()
        inner.given.clear()
        for step in range(2 * replan + 1):
            buffer[...] = step
            policy(buffer)
        assert np.array(inner.given).tolist() == expected
    policy.reset()
    inner.given.clear()
    for frames in expected:
        policy.infer(frames if replan > 1 else frames[-1])
    assert inner.given == expected


def test_infer_refuses_to_invent_frames_that_it_was_not_shown():
    policy = DreamAvoidWrapper(Remembers(5), method="base")
    policy.infer(0)
    with pytest.raises(DreamAvoidError, match="list of the last 3"):
        policy.infer(5)


def test_lazy_cameras_and_the_oracle_draw_every_frame_that_is_looked_at(plug, small, checkpoint):
    base = DreamAvoidWrapper(small, method="base")
    inner = Remembers(24, lambda frames: base.infer(frames[-1])["actions"])
    policy = DreamAvoidWrapper(inner, checkpoint, method="oracle", trigger="always", candidates=1)
    moments = list(play(policy.attach(plug), policy, 0))
    assert any(moment.info["dreamavoid"]["intervened"] for moment in moments)
    assert all("images" in frame for frames in inner.given for frame in frames)
    later = [frames for frames in inner.given if frames[0] is not frames[1]]
    assert len(later) > 4 and all(np.abs(frames[0]["state"] - frames[2]["state"]).max() < 0.1 for frames in later)
