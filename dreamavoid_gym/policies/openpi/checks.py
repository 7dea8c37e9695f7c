"""Refusing whatever the adapter would run differently from openpi, or openpi would run wrongly in silence."""

import inspect
from typing import Any

from openpi import transforms
from openpi.policies.policy import Policy

from dreamavoid_gym.errors import DreamAvoidError

TESTED_COMMIT = "15a9616"  # openpi's version number never changes.
BLACK_BOX = "To run it as a black box, whose candidates are repeated calls, pass `policy.infer` instead."

_POLICY_PARTS = ("_model", "_input_transform", "_output_transform", "_sample_kwargs", "_is_pytorch_model")
_MODEL_METHODS = {
    "openpi.models.pi0.Pi0": {
        "sample_actions": ["rng", "observation", "num_steps", "noise"],
        "embed_prefix": ["obs"],
        "embed_suffix": ["obs", "noisy_actions", "timestep"],
    },
    "openpi.models_pytorch.pi0_pytorch.PI0Pytorch": {
        "sample_actions": ["device", "observation", "noise", "num_steps"],
        "embed_prefix": ["images", "img_masks", "lang_tokens", "lang_masks"],
        "embed_suffix": ["state", "noisy_actions", "timestep"],
        "denoise_step": ["state", "prefix_pad_masks", "past_key_values", "x_t", "timestep"],
        "_preprocess_observation": ["observation", "train"],
        "_prepare_attention_masks_4d": ["att_2d_masks"],
    },
}


def check_policy(policy: Any) -> None:
    if getattr(type(policy), "infer", None) is not Policy.infer:
        raise DreamAvoidError(
            f"A {type(policy).__name__} is not openpi's Policy, as `create_trained_policy` returns it, or has an "
            f"`infer` of its own. {BLACK_BOX if hasattr(policy, 'infer') else ''}"
        )
    if missing := [name for name in _POLICY_PARTS if not hasattr(policy, name)]:
        raise _changed(f"its Policy has no {missing}")
    _check_model(type(policy._model))
    if unknown := sorted(policy._sample_kwargs.keys() - {"num_steps"}):
        raise DreamAvoidError(f"Of sample_kwargs only num_steps is supported, not {unknown}. {BLACK_BOX}")
    _check_statistics(policy._input_transform, transforms.Normalize, "state")
    _check_statistics(policy._output_transform, transforms.Unnormalize, "actions")


def steps_of(transform: Any) -> list[Any]:
    """Return the single transforms that a composite one runs, in order."""
    if isinstance(transform, transforms.CompositeTransform):
        return [step for part in transform.transforms for step in steps_of(part)]
    return [transform]


def unsupported_model(name: str) -> DreamAvoidError:
    return DreamAvoidError(
        f"openpi's {name} is not supported: the adapter follows the flow of π0 and π0.5, "
        f"which π0-FAST lacks and a subclass may have changed. {BLACK_BOX}"
    )


def _check_model(kind: type) -> None:
    sampler = next(base for base in kind.__mro__ if vars(base).keys() & {"sample_actions", "denoise_step"})
    if (methods := _MODEL_METHODS.get(f"{sampler.__module__}.{sampler.__name__}")) is None:
        raise unsupported_model(kind.__name__)
    for name, expected in methods.items():
        if not hasattr(kind, name) or list(inspect.signature(getattr(kind, name)).parameters)[1:] != expected:
            raise _changed(f"it has no {kind.__name__}.{name}({', '.join(expected)})")


def _check_statistics(transform: Any, kind: Any, key: str) -> None:
    found = [name for step in steps_of(transform) if isinstance(step, kind) for name in step.norm_stats or ()]
    if key not in found:
        raise DreamAvoidError(
            f"The policy has no normalisation statistics for {key!r}: its {kind.__name__} transform has "
            f"{found or 'none'}, and openpi would skip it. Make them with openpi's scripts/compute_norm_stats.py."
        )


def _changed(how: str) -> DreamAvoidError:
    return DreamAvoidError(
        f"This version of openpi is not supported: {how}. The adapter was tested at commit {TESTED_COMMIT}. {BLACK_BOX}"
    )
