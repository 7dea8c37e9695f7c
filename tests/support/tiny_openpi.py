"""openpi's real classes, configs and checkpoint formats, with narrow layers and random weights."""

import io
from dataclasses import replace

import jax
import numpy as np
import orbax.checkpoint as ocp
import safetensors.torch
import sentencepiece
import torch
from flax import nnx
from openpi.models import gemma, siglip
from openpi.models_pytorch import gemma_pytorch
from openpi.models_pytorch.pi0_pytorch import PI0Pytorch
from openpi.policies import policy_config
from openpi.policies.policy import Policy
from openpi.shared import normalize
from openpi.training import config as configs

WIDTH = 16
STATE_AND_ACTION_SIZES = {"aloha": (14, 14), "libero": (8, 7), "droid": (8, 8)}


def shrink(patch, home):
    """Make every model that openpi builds tiny, and put a tokenizer where it looks before downloading PaliGemma's."""
    sizes = {"width": WIDTH, "depth": 2, "mlp_dim": 32, "num_heads": 2}
    patch.setattr(gemma, "get_config", lambda variant: gemma.Config(**sizes, num_kv_heads=1, head_dim=8))
    patch.setattr(siglip, "decode_variant", lambda variant: sizes | {"depth": 1, "patch_size": (56, 56)})
    paligemma = gemma_pytorch.PaliGemmaForConditionalGeneration

    def tiny_paligemma(config):
        vision = {"hidden_size": WIDTH, "intermediate_size": 32, "num_hidden_layers": 1, "num_attention_heads": 2}
        config.vision_config.update(vision | {"patch_size": 56, "projection_dim": WIDTH})
        return paligemma(config=config)

    patch.setattr(gemma_pytorch, "PaliGemmaForConditionalGeneration", tiny_paligemma)
    patch.setenv("OPENPI_DATA_HOME", str(home))
    text = ["Task: Plug the charger into the socket. State: ; Action: - do something else", *map(str, range(256))]
    model = io.BytesIO()
    sentencepiece.SentencePieceTrainer.train(
        sentence_iterator=iter(text), model_writer=model, model_type="bpe", vocab_size=200, minloglevel=2
    )
    (home / "big_vision").mkdir()
    (home / "big_vision/paligemma_tokenizer.model").write_bytes(model.getvalue())


def config(name, **model):
    stock = configs.get_config(name)
    return replace(stock, model=replace(stock.model, pytorch_compile_mode=None, **model))


def statistics(robot):
    rng = np.random.default_rng(0)

    def of(size):
        mean, std = rng.uniform(-0.2, 0.2, size), rng.uniform(0.3, 0.5, size)
        return normalize.NormStats(mean=mean, std=std, q01=mean - 2 * std, q99=mean + 2 * std)

    return dict(zip(("state", "actions"), map(of, STATE_AND_ACTION_SIZES[robot]), strict=True))


def random_model(framework, model_config):
    """Gates and projections that start at zero would hide the observation, so every weight is drawn again."""
    rng = np.random.default_rng(1)

    def drawn(name, shape):
        spread = 0.02 if "patch_embedding" in name or "embedding/kernel" in name else 0.25
        return spread * rng.standard_normal(shape, dtype=np.float32)

    if framework == "torch":
        model = PI0Pytorch(model_config)
        for name, weight in model.named_parameters():
            weight.data.copy_(torch.from_numpy(drawn(name, tuple(weight.shape))))
        return model
    shapes = nnx.state(nnx.eval_shape(model_config.create, jax.random.key(0))).to_pure_dict()
    weights = jax.tree_util.tree_map_with_path(
        lambda path, leaf: jax.numpy.asarray(drawn("/".join(str(part.key) for part in path), leaf.shape)), shapes
    )
    return model_config.load(weights)


def policy(model, train_config, robot="aloha", *, first=None, stats=statistics, prompt=None, **settings):
    """Put `model` between the config's own transforms; `first` replaces the one that reads the observation."""
    data = train_config.data.create(train_config.assets_dirs, train_config.model)
    reader, *rest = data.data_transforms.inputs
    norm = {"norm_stats": stats(robot), "use_quantiles": data.use_quantile_norm}
    steps = policy_config.transforms
    return Policy(
        model,
        transforms=[
            steps.InjectDefaultPrompt(prompt),
            first or reader,
            *rest,
            steps.Normalize(**norm),
            *data.model_transforms.inputs,
        ],
        output_transforms=[steps.Unnormalize(**norm), *data.data_transforms.outputs],
        is_pytorch=isinstance(model, torch.nn.Module),
        **settings,
    )


def save(model, folder):
    """Write an ALOHA checkpoint as openpi's training does."""
    normalize.save(folder / "assets/trossen", statistics("aloha"))
    if isinstance(model, torch.nn.Module):
        safetensors.torch.save_model(model, folder / "model.safetensors")
    else:
        with ocp.PyTreeCheckpointer() as writer:
            writer.save(folder / "params", {"params": nnx.state(model).to_pure_dict()})
    return folder


def aloha_observation(seed=0):
    rng = np.random.default_rng(seed)
    cameras = ("cam_high", "cam_left_wrist", "cam_right_wrist")
    return {
        "images": {name: picture(rng).transpose(2, 0, 1) for name in cameras},
        "state": rng.uniform(-0.5, 0.5, 14),
        "prompt": "do something",
    }


def picture(rng):
    return rng.integers(256, size=(4, 6, 3), dtype=np.uint8).repeat(12, axis=0).repeat(12, axis=1)
