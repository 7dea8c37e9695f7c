from dataclasses import replace

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from dreamavoid_gym import Checkpoint, DreamAvoidWrapper
from dreamavoid_gym.learning.experience import Reader
from dreamavoid_gym.learning.recording import record
from dreamavoid_gym.trigger.history import causal_window


def test_the_window_steps_back_and_repeats_the_first_frame():
    assert causal_window(np.arange(0, 20, 2), 9, frames=4, stride=4).tolist() == [4, 2, 0, 0]


@given(st.sets(st.integers(1, 100)), st.integers(0, 100), st.integers(1, 8), st.integers(1, 30))
def test_the_window_never_holds_a_later_frame(later_steps, now, frames, stride):
    steps = np.array([0, *sorted(later_steps)])
    assert (steps[causal_window(steps, now, frames, stride)] <= now).all()


@pytest.fixture(params=[(3, 24), (8, 3), (5, 12)])
def strided(request, checkpoint):
    copy = Checkpoint.load(checkpoint.folder)
    copy.trigger.config["frames"], copy.trigger.config["stride"] = request.param
    return copy


def training_scores(checkpoint, episode, path):
    episode.save(path)
    config = checkpoint.trigger.config
    frames, _ = Reader(checkpoint.encoder, config["frames"], config["stride"], 4, 30, False, None).read([path])
    scores = checkpoint.trigger(frames.features[frames.past], frames.state).sigmoid()[:, 0]
    return dict(zip(frames.step.tolist(), scores.tolist(), strict=True))


def test_training_sees_what_acting_sees(plug, small, strided, roll, tmp_path):
    policy = DreamAvoidWrapper(small, strided, method="random")
    acting = {each["step"]: each["trigger"][0] for each in roll(policy, plug, 0)[1] if each["trigger"]}
    training = training_scores(strided, record(policy.attach(plug), policy, 0, lambda step: True), tmp_path / "e.npz")
    assert len(acting) > 1
    assert acting == pytest.approx({step: training[step] for step in acting}, abs=1e-4)


def test_changing_the_future_changes_no_earlier_score(plug, small, strided, tmp_path):
    policy = DreamAvoidWrapper(small, method="base")
    episode = record(policy.attach(plug), policy, 0, lambda step: True)
    images = {name: np.concatenate([clip[:51], 255 - clip[51:]]) for name, clip in episode.images.items()}
    honest = list(training_scores(strided, episode, tmp_path / "a.npz").values())
    altered = list(training_scores(strided, replace(episode, images=images), tmp_path / "b.npz").values())
    assert altered[:51] == honest[:51]
    assert altered[51] != honest[51]


@pytest.mark.parametrize("method", ["da-abl", "dreamavoid"])
def test_no_frame_is_encoded_twice(plug, small, strided, roll, method):
    encoded = []
    strided.encoder.register_forward_hook(lambda module, inputs, output: encoded.append(output))
    roll(DreamAvoidWrapper(small, strided, method=method), plug, 0)
    assert len(torch.cat(encoded).unique(dim=0)) == len(encoded) > 1
