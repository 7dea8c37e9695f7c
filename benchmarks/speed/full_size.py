"""LeRobot's π0.5 and a DINOv2-B checkpoint at full size. Their random weights cost what trained ones do."""

import string
import tempfile
from pathlib import Path
from typing import Any

import numpy as np
import torch

from dreamavoid_gym import Checkpoint
from dreamavoid_gym.evaluator.survival import SurvivalEvaluator
from dreamavoid_gym.interface import Interface
from dreamavoid_gym.libraries import require_extra
from dreamavoid_gym.policies.lerobot import PYTHONS
from dreamavoid_gym.settings import Settings
from dreamavoid_gym.trigger.encoders import DinoEncoder
from dreamavoid_gym.trigger.model import TriggerModel

CAMERAS = ("front", "left_wrist", "right_wrist")
SIZE, JOINTS = 224, 14


def observation(seed: int) -> dict[str, Any]:
    rng = np.random.default_rng(seed)
    images = {f"observation.images.{name}": rng.integers(256, size=(SIZE, SIZE, 3), dtype=np.uint8) for name in CAMERAS}
    state = rng.uniform(-1, 1, JOINTS).astype(np.float32)
    return {**images, "observation.state": state, "task": "plug the charger into the socket"}


def pi05() -> tuple[Any, tuple[Any, Any]]:
    """Return the policy, in the mix of bfloat16 and float32 that LeRobot runs it in, and its processors."""
    factory = require_extra("lerobot.policies.factory", "lerobot", PYTHONS)
    from lerobot.configs.types import FeatureType, PolicyFeature
    from transformers.initialization import no_init_weights

    cameras = {f"observation.images.{name}": PolicyFeature(FeatureType.VISUAL, (3, SIZE, SIZE)) for name in CAMERAS}
    limits = {"q01": -torch.ones(JOINTS), "q99": torch.ones(JOINTS)}
    with tempfile.TemporaryDirectory() as folder:
        _save_tokenizer(folder)
        config = factory.make_policy_config(
            "pi05",
            input_features=cameras | {"observation.state": PolicyFeature(FeatureType.STATE, (JOINTS,))},
            output_features={"action": PolicyFeature(FeatureType.ACTION, (JOINTS,))},
            device="cuda" if torch.cuda.is_available() else "cpu",
            dtype=torch.bfloat16,
            text_tokenizer_name=folder,
        )
        stats = {"observation.state": limits, "action": limits}
        processors = factory.make_pre_post_processors(config, dataset_stats=stats)
    with no_init_weights():
        policy = factory.get_policy_class("pi05")(config).eval()
    # Drawing four billion numbers takes minutes, so one block is repeated.
    block = 0.02 * torch.randn(1_000_003, generator=torch.Generator().manual_seed(0))
    for parameter in policy.parameters():
        for part in parameter.data.view(-1).split(len(block)):
            part.copy_(block[: len(part)])
    return policy, processors


def ordinary_call(policy: Any, processors: tuple[Any, Any], seen: dict[str, Any]) -> None:
    """One chunk, by LeRobot's own code alone."""
    from lerobot.policies.utils import prepare_observation_for_inference

    arrays = {key: value for key, value in seen.items() if key != "task"}
    batch = prepare_observation_for_inference(arrays, torch.device(policy.config.device), seen["task"])
    processors[1](policy.predict_action_chunk(processors[0](batch)))


def checkpoint(horizon: int) -> Checkpoint:
    cameras = {name: [SIZE, SIZE] for name in CAMERAS}
    interface = Interface(cameras, JOINTS, [-9.0] * JOINTS, [9.0] * JOINTS, horizon, horizon, absolute_actions=True)
    encoder = DinoEncoder(interface)
    trigger = TriggerModel(interface, encoder.size, stages=1, frames=3, stride=horizon).eval()
    evaluators = {"dreamavoid": SurvivalEvaluator(interface, encoder.size, geometry_size=8).eval()}
    return Checkpoint(Path(), interface, Settings(), encoder, trigger, evaluators, {})


def _save_tokenizer(folder: str) -> None:
    """PaliGemma's is gated. One token a character makes the prompt longer than that one would, so no cheaper."""
    from tokenizers import Tokenizer, models
    from transformers import PreTrainedTokenizerFast

    characters = Tokenizer(models.BPE({letter: index for index, letter in enumerate(string.printable)}, []))
    PreTrainedTokenizerFast(tokenizer_object=characters, pad_token="_").save_pretrained(folder)
