"""LeRobot's real policy classes, shrunk, with random weights, saved for the plug task as a fine-tuning run would."""

from contextlib import ExitStack, contextmanager
from unittest import mock

import numpy as np
import torch

from dreamavoid_gym.data.episode import Episode

CAMERAS = ("front", "left_wrist", "right_wrist")
WIDTH = 32
WORDS = "Task State Action plug the charger into socket open drawer".split()  # noqa: SIM905
QWEN_TOKENS = ["<|image_pad|>", "<|video_pad|>", "<|vision_start|>", "<|vision_end|>"]
SMOL_TOKENS = {"fake_image_token": "<fake_token_around_image>", "global_image_token": "<global-img>"}


@contextmanager
def shrunk():
    """π0's sizes and GR00T's processor name are constants of the library."""
    from lerobot.policies.pi0 import modeling_pi0
    from lerobot.policies.pi05 import modeling_pi05

    with ExitStack() as stack:
        for module in (modeling_pi0, modeling_pi05):
            gemma = module.GemmaConfig(WIDTH, depth=2, mlp_dim=64, num_heads=8, num_kv_heads=1, head_dim=8)
            vlm = _small_vision(module.PaliGemmaForConditionalGenerationWithPiGemma)
            stack.enter_context(mock.patch.object(module, "get_gemma_config", return_value=gemma))
            stack.enter_context(mock.patch.object(module, "PaliGemmaForConditionalGenerationWithPiGemma", vlm))
        yield


def save(kind, folder, stats=None, **changes):
    from lerobot.configs.types import FeatureType, PolicyFeature
    from lerobot.policies.factory import get_policy_class, make_policy_config, make_pre_post_processors
    from lerobot.policies.groot import processor_groot

    torch.manual_seed(0)
    parts = folder / "parts"
    inputs = {f"observation.images.{name}": PolicyFeature(FeatureType.VISUAL, (3, 64, 64)) for name in CAMERAS}
    config = make_policy_config(
        kind,
        input_features=inputs | {"observation.state": PolicyFeature(FeatureType.STATE, (14,))},
        output_features={"action": PolicyFeature(FeatureType.ACTION, (14,))},
        device="cpu",
        **_SETTINGS[kind](parts) | changes,
    )
    policy = get_policy_class(kind)(config).float()
    for parameter in policy.parameters() if stats is None else []:
        if parameter.ndim > 1:  # At their usual scale, the output hardly depends on the observation.
            torch.nn.init.normal_(
                parameter, std=(parameter.shape[1] if parameter.ndim == 3 else parameter[0].numel()) ** -0.5
            )
    with mock.patch.object(processor_groot, "GROOT_N1_7_BACKBONE_MODEL", str(parts / "qwen")):
        processors = make_pre_post_processors(config, dataset_stats=stats or _stats(np.random.default_rng(0)))
    for part in (policy, *processors):
        part.save_pretrained(folder)
    return policy, processors


def train_diffusion(demonstrations, folder, steps, batch_size=16):
    """Fit a Diffusion Policy, with LeRobot's own loss, to demonstrations that have every frame."""
    episodes = [Episode.load(path) for path in demonstrations]
    states, actions = (np.concatenate([getattr(one, name) for one in episodes]) for name in ("states", "actions"))
    stats = _stats(np.random.default_rng(0)) | {"observation.state": _summary(states), "action": _summary(actions)}
    policy, (preprocess, _) = save("diffusion", folder, stats, down_dims=(32, 64), num_inference_steps=5)
    optimiser, rng, losses = torch.optim.AdamW(policy.parameters(), 1e-3), np.random.default_rng(0), []
    for _ in range(steps):
        rows = [_example(episodes[index], rng) for index in rng.integers(len(episodes), size=batch_size)]
        loss = policy(preprocess(torch.utils.data.default_collate(rows)))[0]
        optimiser.zero_grad()
        loss.backward()
        optimiser.step()
        losses.append(loss.item())
    policy.save_pretrained(folder)
    return losses


def _example(episode, rng):
    steps = rng.integers(len(episode.actions)) + np.arange(-1, 31)
    held = steps.clip(0, len(episode.actions) - 1)
    images = {name: torch.tensor(episode.images[name][held[:2]]).permute(0, 3, 1, 2) / 255 for name in CAMERAS}
    return {
        **{f"observation.images.{name}": pair for name, pair in images.items()},
        "observation.state": episode.states[held[:2]],
        "action": episode.actions[held],
        "action_is_pad": held != steps,
    }


def _stats(rng):
    image = {"mean": torch.full((3, 1, 1), 0.45), "std": torch.full((3, 1, 1), 0.25)}
    return {f"observation.images.{name}": image for name in CAMERAS} | {
        "observation.state": _summary(rng.normal(0.1, 1.0, (200, 14))),
        "action": _summary(rng.normal(0.05, 0.1, (200, 14))),
    }


def _summary(rows):
    low, high = np.quantile(rows, [0.01, 0.99], axis=0)
    values = {"mean": rows.mean(0), "std": rows.std(0), "min": rows.min(0), "max": rows.max(0), "q01": low, "q99": high}
    return {name: torch.tensor(value, dtype=torch.float32) for name, value in values.items()}


def _small_vision(build):
    def small(config):
        sizes = {"hidden_size": 16, "intermediate_size": 32, "num_hidden_layers": 1, "num_attention_heads": 2}
        config.vision_config.update(sizes | {"projection_dim": WIDTH})
        return build(config=config)

    return small


def _tokenizer(folder, special=(), **options):
    from tokenizers import Tokenizer, models, pre_tokenizers
    from transformers import PreTrainedTokenizerFast

    vocabulary = ["<pad>", "<unk>", *special, *WORDS, *map(str, range(256))]
    words = Tokenizer(models.WordLevel({word: index for index, word in enumerate(vocabulary)}, "<unk>"))
    words.pre_tokenizer = pre_tokenizers.Whitespace()
    words.add_special_tokens(list(special))
    tokenizer = PreTrainedTokenizerFast(tokenizer_object=words, pad_token="<pad>", unk_token="<unk>", **options)
    tokenizer.save_pretrained(folder)
    return tokenizer


def _pi(parts):
    _tokenizer(parts)
    sizes = {"chunk_size": 24, "n_action_steps": 24, "image_resolution": (56, 56), "dtype": torch.float32}
    return sizes | {"text_tokenizer_name": str(parts)}


def _smolvla(parts):
    import transformers as hf

    tokenizer = _tokenizer(parts, SMOL_TOKENS.values(), extra_special_tokens=SMOL_TOKENS)
    hf.SmolVLMProcessor(hf.SmolVLMImageProcessor(), tokenizer, hf.SmolVLMVideoProcessor()).save_pretrained(parts)
    layers = {"hidden_size": WIDTH, "intermediate_size": 64, "num_hidden_layers": 2, "num_attention_heads": 4}
    text = layers | {"vocab_size": 300, "num_key_value_heads": 2, "head_dim": 8, "pad_token_id": 0}
    vision = layers | {"image_size": 64, "patch_size": 16}
    hf.SmolVLMConfig(text_config=text, vision_config=vision, pad_token_id=0).save_pretrained(parts)
    sizes = {"chunk_size": 24, "n_action_steps": 24, "resize_imgs_with_padding": (64, 64)}
    return sizes | {"vlm_model_name": str(parts), "load_vlm_weights": False}


def _groot(parts):
    import transformers as hf
    from lerobot.policies.groot.groot_n1_7 import GR00TN17, GR00TN17Config

    template = (
        "{% for part in messages[0].content %}{% if part.type == 'text' %}{{ part.text }}"
        "{% else %}<|vision_start|><|image_pad|><|vision_end|>{% endif %}{% endfor %}"
    )
    qwen = parts / "qwen"
    _tokenizer(qwen, QWEN_TOKENS, chat_template=template)
    hf.Qwen2VLImageProcessor(patch_size=16, size={"shortest_edge": 64**2, "longest_edge": 64**2}).save_pretrained(qwen)
    hf.Qwen3VLVideoProcessor().save_pretrained(qwen)
    layers = {"hidden_size": WIDTH, "intermediate_size": 64}
    rope = {"rope_type": "default", "mrope_section": [2, 1, 1], "rope_theta": 10000.0}
    heads = {"num_attention_heads": 4, "num_key_value_heads": 2, "head_dim": 8, "rope_parameters": rope}
    ids = ("image_token_id", "video_token_id", "vision_start_token_id", "vision_end_token_id")
    hf.Qwen3VLConfig(
        text_config=layers | heads | {"num_hidden_layers": 2, "vocab_size": 300},
        vision_config=layers | {"depth": 2, "num_heads": 2, "out_hidden_size": WIDTH, "deepstack_visual_indexes": [0]},
        **{name: index for index, name in enumerate(ids, 2)},
    ).save_pretrained(qwen)
    blocks = {"positional_embeddings": None, "num_attention_heads": 4, "attention_head_dim": 8}
    denoiser = {"num_layers": 4, "output_dim": WIDTH, "norm_type": "ada_norm", "interleave_self_attention": True}
    config = GR00TN17Config(
        model_name=str(qwen),
        dtype="float32",
        diffusion_model_cfg=blocks | denoiser,
        vl_self_attention_cfg=blocks | {"num_layers": 1},
        **dict.fromkeys(("backbone_embedding_dim", "hidden_size", "input_embedding_dim"), WIDTH),
    )
    GR00TN17(config, load_backbone_weights=False).save_pretrained(parts / "base")
    sizes = {"chunk_size": 24, "n_action_steps": 24, "dtype": torch.float32, "use_bf16": False}
    return sizes | {"base_model_path": str(parts / "base")}


def _diffusion(parts):
    sizes = {"horizon": 32, "n_action_steps": 24, "down_dims": (16, 32), "num_inference_steps": 10}
    encoder = {"pretrained_backbone_weights": None, "use_separate_rgb_encoder_per_camera": False}
    return sizes | encoder | {"noise_scheduler_type": "DDIM", "clip_sample": True}


_SETTINGS = {"pi05": _pi, "pi0": _pi, "smolvla": _smolvla, "groot": _groot, "diffusion": _diffusion}
