"""From a training config's name and a checkpoint to openpi's own `Policy`."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import jax
from openpi.models.model import restore_params
from openpi.policies.policy import Policy
from openpi.policies.policy_config import create_trained_policy
from openpi.shared.download import maybe_download
from openpi.training.config import get_config

from dreamavoid_gym.errors import DreamAvoidError
from dreamavoid_gym.libraries import check_version, require
from dreamavoid_gym.policies.openpi.checks import unsupported_model
from dreamavoid_gym.policies.placement import device_named

_TORCH_WEIGHTS, _JAX_WEIGHTS = "model.safetensors", "params"
_PATCH = (
    "openpi's PyTorch models need its patched transformers. Copy src/openpi/models_pytorch/transformers_replace/* "
    "from its checkout over the installed transformers package."
)


def read_policy(name: str, address: str, device: str | None, dtype: str) -> Any:
    try:
        config = get_config(name)
        if config.model.model_type.value not in ("pi0", "pi05"):
            raise unsupported_model(f"config {name} ({config.model.model_type.value})")
        folder = maybe_download(address)
        if (folder / _TORCH_WEIGHTS).is_file():
            _check_torch(device)
        elif (folder / _JAX_WEIGHTS).is_dir():
            _check_jax(device)
        else:
            raise DreamAvoidError(f"{address} holds neither {_TORCH_WEIGHTS} (PyTorch) nor {_JAX_WEIGHTS}/ (JAX).")
        if dtype == "float32":
            return _in_float32(config, folder, device)
        return create_trained_policy(config, folder, pytorch_device=device)
    except (OSError, RuntimeError, ValueError) as error:
        raise DreamAvoidError(f"openpi cannot load {address} as {name}: {error}") from error


def _in_float32(config: Any, folder: Path, device: str | None) -> Any:
    """openpi's loader rounds every checkpoint to bfloat16. Keep its transforms, and read the weights again."""
    rounded = create_trained_policy(config, folder, pytorch_device=device)
    settings = {
        "transforms": [rounded._input_transform],
        "output_transforms": [rounded._output_transform],
        "is_pytorch": rounded._is_pytorch_model,
        "pytorch_device": rounded._pytorch_device,
    }
    del rounded
    config = replace(config, model=replace(config.model, dtype="float32"))
    if settings["is_pytorch"]:
        return Policy(config.model.load_pytorch(config, str(folder / _TORCH_WEIGHTS)), **settings)
    return Policy(config.model.load(restore_params(folder / _JAX_WEIGHTS, dtype=jax.numpy.float32)), **settings)


def _check_torch(device: str | None) -> None:
    check_version("transformers", "==4.53.2")
    require("transformers.models.siglip.check", _PATCH)
    device_named(device)


def _check_jax(device: str | None) -> None:
    own = {"gpu": "cuda"}.get(jax.default_backend(), jax.default_backend())
    if device not in (None, own):
        raise DreamAvoidError(
            f"The device is {device}, but this is a JAX checkpoint and JAX runs on {own}. "
            "Choose its device with JAX_PLATFORMS and CUDA_VISIBLE_DEVICES."
        )
