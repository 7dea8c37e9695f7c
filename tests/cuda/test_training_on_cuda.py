"""Training uses the GPU, resumes there, and leaves a checkpoint that a machine without one can use."""

import os
import subprocess
import sys
from contextlib import suppress
from dataclasses import replace

import numpy as np
import pytest
import torch
import toys

from dreamavoid_gym import Checkpoint, DreamAvoidWrapper, dream
from dreamavoid_gym.evaluation.setup import Setup, Task
from dreamavoid_gym.learning import fit
from dreamavoid_gym.learning.collect import collect
from dreamavoid_gym.learning.offline.options import Recordings
from dreamavoid_gym.learning.offline_pipeline import train_from_recordings
from dreamavoid_gym.learning.order import Order
from dreamavoid_gym.learning.recipe import Recipe
from dreamavoid_gym.trigger.encoders import DinoEncoder

pytestmark = pytest.mark.cuda

FITS = ("encoder", "trigger", "evaluator", "perception", "codec", "teacher", "student")
RECIPE = Recipe(encoder="small", **{f"{name}_steps": 3 for name in FITS})
ACT = """
import sys, gymnasium, toys, torch
from dreamavoid_gym import DreamAvoidWrapper
assert not torch.cuda.is_available()
policy = DreamAvoidWrapper(toys.shaky_pilot, sys.argv[1], method="da-abl", trigger="always", candidates=2)
decision = policy.infer(gymnasium.make(toys.LANDING).reset(seed=0)[0])["dreamavoid"]
assert decision["intervened"] and not decision["fallback"], decision
"""


@pytest.fixture(scope="module")
def landings(tmp_path_factory):
    setup = Setup(Task("landing", toys.LANDING), "python:toys.shaky_pilot", None)
    return Recordings((str(collect(setup, Order(rollouts=20), tmp_path_factory.mktemp("landings"))),))


@pytest.fixture(scope="module")
def dino(tmp_path_factory):
    from transformers import Dinov2Config, Dinov2Model

    folder = tmp_path_factory.mktemp("dino")
    Dinov2Model(Dinov2Config(hidden_size=48, num_hidden_layers=2, num_attention_heads=2)).save_pretrained(folder)
    return str(folder)


def check_acts_without_a_gpu(checkpoint):
    hidden = {"CUDA_VISIBLE_DEVICES": "", "PYTHONPATH": os.pathsep.join(sys.path)}
    subprocess.run([sys.executable, "-c", ACT, checkpoint], env=os.environ | hidden, check=True)


@pytest.mark.parametrize("encoder", ["small", "dino"])
def test_every_fit_runs_on_the_gpu_and_resumes(encoder, dino, landings, tmp_path, monkeypatch):
    recipe, on_gpu = replace(RECIPE, encoder=dino if encoder == "dino" else "small"), {}

    def save_then_stop(path, model, *rest, save=fit._save):
        save(path, model, *rest)
        if path.stem not in on_gpu:
            on_gpu[path.stem] = any(weight.is_cuda for weight in model.parameters())
            raise KeyboardInterrupt

    with monkeypatch.context() as patch:
        patch.setattr(fit, "SNAPSHOT_SECONDS", 0)
        patch.setattr(fit, "_save", save_then_stop)
        checkpoint = None
        while not checkpoint:
            with suppress(KeyboardInterrupt):
                checkpoint = train_from_recordings(landings, tmp_path, recipe)
    assert len(on_gpu) > 5 and all(on_gpu.values()), on_gpu
    check_acts_without_a_gpu(checkpoint)


def test_dino_gives_the_features_that_it_does_on_the_cpu(dino, checkpoint, plug, monkeypatch):
    clips = [image[None] for image in plug.reset(seed=0)[0]["images"].values()]
    there = DinoEncoder(checkpoint.interface, dino)
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    here = DinoEncoder(checkpoint.interface, dino)
    assert (there.vision.device.type, here.vision.device.type) == ("cuda", "cpu")
    torch.testing.assert_close(there(clips), here(clips), atol=5e-3, rtol=0)


@pytest.mark.parametrize(("size", "bfloat16"), [("small", False), ("medium", False), ("medium", True)])
def test_video_trains_and_dreams(size, bfloat16, landings, landing, tmp_path):
    recipe = replace(RECIPE, world_model="video", video_size=size, bfloat16=bfloat16)
    folder, seen = train_from_recordings(landings, tmp_path, recipe), landing.reset(seed=0)[0]
    assert Checkpoint.load(folder).evaluators["dreamavoid"].world.spread.is_cuda == (size != "small")
    for method in ("da-vanilla", "da-abl", "dreamavoid"):
        decision = DreamAvoidWrapper(toys.shaky_pilot, folder, method=method, trigger="always").infer(seen)[
            "dreamavoid"
        ]
        assert (decision["intervened"], decision["fallback"]) == (True, None)
    assert dream(folder, seen, np.zeros((2, 5, 2)))["top"].shape == (2, 13, 32, 32, 3)
    check_acts_without_a_gpu(folder)
