"""From a checkpoint's folder or hub name to Isaac-GR00T's own policy object."""

import json
import sys
from contextlib import redirect_stdout
from pathlib import Path
from typing import Any

from dreamavoid_gym.errors import DreamAvoidError
from dreamavoid_gym.libraries import check_version, require
from dreamavoid_gym.policies.groot_attention import flash_attention_unchecked, use_torch_attention
from dreamavoid_gym.policies.placement import device_named, dtype_named

_INSTALL = "git clone --branch n1.6-release https://github.com/NVIDIA/Isaac-GR00T, and follow its README."
_SUPPORTED = "Gr00tN1d6"
_MODEL_TYPES = {"gr00t_n1": "GR00T N1", "gr00t_n1_5": "GR00T N1.5", "Gr00tN1d7": "GR00T N1.7"}
# The package's version number does not tell releases apart: N1.5 is 1.1.0, and N1.6 is 0.1.0.
_OTHER_RELEASES = {"gr00t_n1d7": "N1.7", "gr00t_n1": "N1.5 or N1"}


def read_policy(target: str, embodiment: str | None, device: str | None, dtype: str) -> Any:
    precision, place = dtype_named(dtype), device_named(device)
    _check_release()
    target = str(Path(target).expanduser())
    check_model_type(_read(target, "config.json").get("model_type"), target)
    tag = _embodiment(target, embodiment)
    policy_class = require("gr00t.policy.gr00t_policy", _INSTALL).Gr00tPolicy
    with redirect_stdout(sys.stderr):  # GR00T prints as it loads, and commands keep stdout for JSON.
        if place.type == "cuda" and dtype == "bfloat16":
            require("flash_attn", "pip install flash-attn --no-build-isolation; or pass dtype=float32.")
            return policy_class(tag, target, device=str(place))
        check_version("transformers", "==4.51.*")
        with flash_attention_unchecked():
            policy = policy_class(tag, target, device=str(place))
    use_torch_attention(policy.model.backbone.model)
    policy.model.to(dtype=precision)
    return policy


def check_model_type(model_type: Any, what: str) -> None:
    if model_type != _SUPPORTED:
        found = _MODEL_TYPES.get(model_type, f"a model of type {model_type!r}")
        raise DreamAvoidError(f"{what} holds {found}; this adapter needs GR00T N1.6. For N1.7, use LeRobot's GR00T.")


def _check_release() -> None:
    modules = {path.stem for folder in require("gr00t", _INSTALL).__path__ for path in Path(folder).glob("model/*")}
    if "gr00t_n1d6" not in modules:
        found = next((name for module, name in _OTHER_RELEASES.items() if module in modules), "an unknown release")
        raise DreamAvoidError(f"The installed Isaac-GR00T is {found}; this adapter needs N1.6. To get it: {_INSTALL}")


def _embodiment(target: str, name: str | None) -> Any:
    """A checkpoint describes more embodiments than it can run: it must also hold their statistics."""
    described = _read(target, "processor_config.json")["processor_kwargs"]["modality_configs"]
    usable = described.keys() & _read(target, "statistics.json").keys()
    known = require("gr00t.data.embodiment_tags", _INSTALL).EmbodimentTag
    tags = {tag.value: tag for tag in known if tag.value in usable}
    if name is None and len(tags) == 1:
        return next(iter(tags.values()))
    if name is None or name.lower() not in tags:
        problem = "Choose one with ?embodiment=NAME" if name is None else f"{name!r} is not one of them"
        raise DreamAvoidError(f"{target} has the embodiments {sorted(tags)}. {problem}.")
    return tags[name.lower()]


def _read(target: str, name: str) -> dict[str, Any]:
    cached_file = require("transformers.utils", _INSTALL).cached_file
    try:
        # For a folder without a config.json, transformers returns None instead of raising.
        return json.loads(Path(cached_file(target, name) or Path(target, name)).read_text("utf-8"))
    except (OSError, ValueError) as error:
        raise DreamAvoidError(f"Cannot read {name} of the GR00T checkpoint {target}: {error}") from error
