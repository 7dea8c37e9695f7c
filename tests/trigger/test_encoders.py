import numpy as np
import pytest
import torch
import toys

from dreamavoid_gym import Checkpoint, DreamAvoidWrapper
from dreamavoid_gym.evaluation.setup import Task
from dreamavoid_gym.interface import Interface
from dreamavoid_gym.learning.pipeline import train
from dreamavoid_gym.learning.recipe import Recipe
from dreamavoid_gym.trigger.encoders import DinoEncoder

pytestmark = pytest.mark.dino


def test_features_are_dinov2s_class_tokens():
    from transformers import AutoModel

    images = np.random.default_rng(0).integers(0, 256, (2, 1, 224, 224, 3), np.uint8)
    interface = Interface({"a": [224, 224], "b": [224, 224]}, 1, [0.0], [1.0], 1, 1, False)
    pixels = (images[:, 0] / 255 - (0.485, 0.456, 0.406)) / (0.229, 0.224, 0.225)
    with torch.no_grad():
        output = AutoModel.from_pretrained("facebook/dinov2-small")(torch.tensor(pixels).float().permute(0, 3, 1, 2))
    features = DinoEncoder(interface, "facebook/dinov2-small")(list(images))
    torch.testing.assert_close(features, output.last_hidden_state[:, 0].reshape(1, -1), atol=1e-3, rtol=1e-3)


def test_large_images_get_dinov2_base_through_training_and_acting(tmp_path, roll):
    task = Task("landing", toys.LANDING, {"size": 160})
    recipe = Recipe(
        2, 1, 1, 1, dream_frames=1, trigger_steps=100, evaluator_steps=2, perception_steps=2, rounds=1, verdicts=1
    )
    checkpoint = Checkpoint.load(train(task, "python:toys.shaky_pilot", tmp_path, recipe))
    assert (checkpoint.encoder.config["name"], checkpoint.encoder.size) == ("facebook/dinov2-base", 768)
    assert (checkpoint.folder / "encoder.safetensors").stat().st_size < 1000
    _, decisions, _ = roll(DreamAvoidWrapper(toys.shaky_pilot, checkpoint, method="da-abl"), task.make(), 0)
    assert sum(decision["intervened"] for decision in decisions) == 1
