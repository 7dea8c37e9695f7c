"""Checkpoints of Isaac-GR00T N1.6's real classes, with tiny random weights."""

import os
from contextlib import contextmanager
from types import SimpleNamespace

import numpy as np
import pytest
import torch

from dreamavoid_gym.policies.groot_attention import flash_attention_unchecked

LANGUAGE = "annotation.human.coarse_action"
CAMERAS = ["front", "left_wrist", "right_wrist"]
NOISE_SHAPE = (26, 20)  # Longer and wider than any embodiment's chunk, as in the released checkpoints.
WIDTH = 32

# Per embodiment: delta indices, state sizes, and each action group's size, representation and type.
JOINTS = ([0], [0], {"joints": 14}, {"joints": (14, "RELATIVE", "NON_EEF")})
EMBODIMENTS = {
    "new_embodiment": JOINTS,  # Barely moves, so that it keeps hold of the plug.
    "oxe_droid": JOINTS,
    "gr1": (
        [-2, 0],
        [-1, 0],
        {"tool": 9, "arm": 3, "hand": 2},
        {"tool": (9, "RELATIVE", "EEF"), "hand": (2, "ABSOLUTE", "NON_EEF"), "arm": (3, "RELATIVE", "NON_EEF")},
    ),
}


@contextmanager
def checkout_with_tiny_eagle():
    """GR00T takes the backbone's size from a file in its package, not from a checkpoint, so loading needs this too."""
    if "GROOT_CHECKOUT" not in os.environ:
        pytest.fail("Set GROOT_CHECKOUT to a checkout of Isaac-GR00T N1.6.")
    with pytest.MonkeyPatch.context() as patch:
        patch.syspath_prepend(os.environ["GROOT_CHECKOUT"])
        patch.setenv("NO_ALBUMENTATIONS_UPDATE", "1")
        patch.setattr("gr00t.model.modules.eagle_backbone.AutoConfig", SimpleNamespace(from_pretrained=_tiny_eagle))
        yield


def save_checkpoint(folder):
    from gr00t.model.gr00t_n1d6.gr00t_n1d6 import Gr00tN1d6, Gr00tN1d6Config
    from transformers.modeling_utils import no_init_weights

    config = Gr00tN1d6Config(
        backbone_embedding_dim=WIDTH,
        hidden_size=WIDTH,
        input_embedding_dim=WIDTH,
        action_horizon=NOISE_SHAPE[0],
        max_action_dim=NOISE_SHAPE[1],
    )
    config.diffusion_model_cfg |= {"num_layers": 4, "num_attention_heads": 2, "attention_head_dim": WIDTH // 2}
    config.diffusion_model_cfg["output_dim"] = WIDTH
    with flash_attention_unchecked(), no_init_weights():  # Eagle's own initialiser raises a NameError.
        model = Gr00tN1d6(config)
    # At the library's own scale, the actions would barely depend on the observation.
    generator = torch.Generator().manual_seed(0)
    for name, weight in model.named_parameters():
        if weight.ndim > 1:
            inputs = weight.shape[1 if name.endswith(".W") else -1]
            weight.data.copy_(torch.randn(weight.shape, generator=generator) * 1.2 / inputs**0.5)
        else:
            weight.data.fill_(name.endswith("weight"))
    model.save_pretrained(folder)
    save_processor(folder)
    return folder


def save_processor(folder):
    from gr00t.model.gr00t_n1d6.processing_gr00t_n1d6 import Gr00tN1d6Processor

    modalities, statistics = {}, {}
    for tag, (video_deltas, state_deltas, states, actions) in EMBODIMENTS.items():
        kinds = [
            {"rep": rep, "type": kind, "format": "XYZ_ROT6D" if kind == "EEF" else "DEFAULT"}
            for _, rep, kind in actions.values()
        ]
        modalities[tag] = {
            "video": {"delta_indices": video_deltas, "modality_keys": CAMERAS},
            "state": {"delta_indices": state_deltas, "modality_keys": list(states)},
            "action": {"delta_indices": list(range(24)), "modality_keys": list(actions), "action_configs": kinds},
            "language": {"delta_indices": [0], "modality_keys": [LANGUAGE]},
        }
        reach = 1e-5 if tag == "new_embodiment" else 1
        statistics[tag] = {
            "state": {name: _spread(size, 3) for name, size in states.items()},
            "action": {name: _spread(size, 2) for name, (size, *_) in actions.items()},
            "relative_action": {name: _spread(size, reach) for name, (size, *_) in actions.items()},
        }
    squeeze = statistics["new_embodiment"]["relative_action"]["joints"]
    squeeze["min"][-1], squeeze["max"][-1] = -0.02, -0.01  # A gripper sent its own reading lets go.
    modalities["unitree_g1"] = modalities["gr1"]  # Described, but with no statistics.
    Gr00tN1d6Processor(
        modalities, statistics, shortest_image_edge=56, use_albumentations=True, use_relative_action=True
    ).save_pretrained(folder)


def _tiny_eagle(path, **options):
    from transformers import AutoConfig

    config = AutoConfig.from_pretrained(path, **options)
    shared = {"hidden_size": WIDTH, "intermediate_size": 2 * WIDTH, "num_hidden_layers": 2, "num_attention_heads": 2}
    config.text_config.update(shared | {"num_key_value_heads": 1, "head_dim": WIDTH // 2})
    config.vision_config.update(shared)
    return config


def _spread(size, scale):
    high = scale * np.linspace(0.5, 1, size)
    return {"min": list(-0.8 * high), "max": list(high), "mean": list(0.1 * high), "std": list(0.4 * high)}
