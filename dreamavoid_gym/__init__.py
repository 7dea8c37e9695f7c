"""Make a frozen robot policy fail less by dreaming its next actions at critical moments."""

import importlib
from typing import TYPE_CHECKING, Any

from dreamavoid_gym.envs import BUILTIN_TASKS
from dreamavoid_gym.errors import DreamAvoidError
from dreamavoid_gym.methods import METHODS

if TYPE_CHECKING:
    from dreamavoid_gym.checkpoint import Checkpoint, shipped_checkpoint
    from dreamavoid_gym.policies.callable import CallablePolicy
    from dreamavoid_gym.policies.loading import adapt, load_policy
    from dreamavoid_gym.policies.torch_models import DiffusersPolicy, TorchFlowPolicy
    from dreamavoid_gym.visible import dream
    from dreamavoid_gym.wrapper import DreamAvoidWrapper

__all__ = [
    "BUILTIN_TASKS",
    "METHODS",
    "CallablePolicy",
    "Checkpoint",
    "DiffusersPolicy",
    "DreamAvoidError",
    "DreamAvoidWrapper",
    "TorchFlowPolicy",
    "adapt",
    "dream",
    "load_policy",
    "shipped_checkpoint",
]

# These load on first use, so that `--help` and `report` do not wait for torch.
_HOMES = {
    "CallablePolicy": "policies.callable",
    "Checkpoint": "checkpoint",
    "DiffusersPolicy": "policies.torch_models",
    "DreamAvoidWrapper": "wrapper",
    "TorchFlowPolicy": "policies.torch_models",
    "adapt": "policies.loading",
    "dream": "visible",
    "load_policy": "policies.loading",
    "shipped_checkpoint": "checkpoint",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(importlib.import_module(f"{__name__}.{_HOMES[name]}"), name)
