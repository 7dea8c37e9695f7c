"""LeRobot's π0.5, π0, SmolVLA, GR00T and Diffusion Policy, as objects or by hub or folder name."""

import io
import sys
from collections.abc import Mapping
from contextlib import redirect_stdout
from types import ModuleType
from typing import Any

import torch

from dreamavoid_gym.errors import DreamAvoidError
from dreamavoid_gym.libraries import check_version, require_extra
from dreamavoid_gym.policies.lerobot.diffusion import Diffusion
from dreamavoid_gym.policies.lerobot.groot import Groot
from dreamavoid_gym.policies.lerobot.vla import Pi0, Pi05, SmolVLA
from dreamavoid_gym.policies.loading import unknown_policy
from dreamavoid_gym.policies.placement import device_named, dtype_named
from dreamavoid_gym.proposer.protocol import Policy

SUPPORTED = "==0.7.*"
PYTHONS = "LeRobot needs Python 3.12 or 3.13."
ADAPTERS: dict[str, Any] = {"pi05": Pi05, "pi0": Pi0, "smolvla": SmolVLA, "groot": Groot, "diffusion": Diffusion}


def adapt(
    policy: Any,
    *,
    processors: tuple[Any, Any] | None = None,
    keys: Mapping[str, str] | None = None,
    instruction: str | None = None,
    replan: int | None = None,
) -> Policy:
    """`processors` is the pair from `make_pre_post_processors`; by default, the one saved with the policy."""
    factory, adapter = _factory(), _adapter(policy, getattr(policy, "config", None))
    if processors is None:
        if not policy.config.pretrained_path:
            raise DreamAvoidError(
                "A LeRobot policy keeps its normalisation outside, and this one was not loaded from a folder that has "
                "it. Wrap adapt(policy, processors=make_pre_post_processors(policy.config, dataset_stats=...))."
            )
        processors = factory.make_pre_post_processors(
            policy.config,
            policy.config.pretrained_path,
            policy.config.pretrained_revision,
            preprocessor_overrides={"device_processor": {"device": str(next(policy.parameters()).device)}},
        )
    return adapter(policy, processors, keys, instruction, replan)


def load_lerobot(
    name: str,
    *,
    device: str | None = None,
    dtype: str | None = None,
    keys: Mapping[str, str] | None = None,
    instruction: str | None = None,
    replan: int | None = None,
) -> Policy:
    factory = _factory()
    from lerobot.configs.policies import PreTrainedConfig

    precision = dtype_named(dtype) if dtype else None
    if device:
        device_named(device)
    try:
        config = PreTrainedConfig.from_pretrained(name)
        adapter = _adapter(config, config)
        config.device = device or ("cuda" if torch.cuda.is_available() else config.device)
        config.dtype = precision or config.dtype
        with redirect_stdout(io.StringIO()) as said:
            policy = factory.get_policy_class(config.type).from_pretrained(name, config=config, strict=True)
        # π0 and π0.5 print that, and return random weights.
        if complaints := [line for line in said.getvalue().splitlines() if "Could not load" in line]:
            raise OSError(complaints[0])
        if precision:
            adapter.cast(policy, precision)
        return adapt(policy, keys=keys, instruction=instruction, replan=replan)
    except DreamAvoidError:
        raise
    except Exception as error:  # The hub, draccus, safetensors and torch each have their own kinds.
        hint = f". {PYTHONS}" if sys.version_info >= (3, 14) else ""  # It installs there, but cannot parse a config.
        raise DreamAvoidError(f"Cannot load the LeRobot policy {name!r}: {error}{hint}") from error


def _factory() -> ModuleType:
    require_extra("lerobot", "lerobot", PYTHONS)
    check_version("lerobot", SUPPORTED)
    return require_extra("lerobot.policies.factory", "lerobot")


def _adapter(policy: Any, config: Any) -> Any:
    if (kind := getattr(config, "type", "")) not in ADAPTERS:
        raise unknown_policy(policy, f"Of LeRobot's policies, {', '.join(ADAPTERS)} have one. ")
    return ADAPTERS[kind]
