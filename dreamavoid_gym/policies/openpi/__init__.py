"""openpi's π0.5 and π0, in PyTorch or JAX. Only this file can be imported without openpi."""

from collections.abc import Mapping
from typing import Any

from dreamavoid_gym.errors import DreamAvoidError
from dreamavoid_gym.libraries import require
from dreamavoid_gym.policies.placement import dtype_named
from dreamavoid_gym.proposer.protocol import FlowPolicy

_INSTALL = (
    "clone https://github.com/Physical-Intelligence/openpi, run `GIT_LFS_SKIP_SMUDGE=1 uv sync` there, "
    "and install this project into that environment."
)


def adapt(
    policy: Any,
    *,
    keys: Mapping[str, str] | None = None,
    instruction: str | None = None,
    layout: str | None = None,
    replan: int | None = None,
    steps: int | None = None,
) -> FlowPolicy:
    """Adapt an `openpi.policies.policy.Policy`, which shares its weights and goes on working by itself."""
    require("openpi.policies.policy", _INSTALL)
    from dreamavoid_gym.policies.openpi.checks import check_policy
    from dreamavoid_gym.policies.openpi.flow import OpenpiFlow
    from dreamavoid_gym.policies.openpi.inputs import Inputs

    check_policy(policy)
    return OpenpiFlow(policy, Inputs(policy._input_transform, keys, instruction, layout), replan, steps)


def load_openpi(
    target: str,
    *,
    device: str | None = None,
    dtype: str = "bfloat16",
    keys: Mapping[str, str] | None = None,
    instruction: str | None = None,
    layout: str | None = None,
    replan: int | None = None,
    steps: int | None = None,
) -> FlowPolicy:
    """Load `CONFIG:DIR`: the name of a training config, and a checkpoint's folder or `gs://` address."""
    config, _, folder = target.partition(":")
    if not (config and folder):
        raise DreamAvoidError(f"Write openpi:CONFIG:DIR, as in openpi:pi05_droid:checkpoints/29999, not {target!r}.")
    dtype_named(dtype)
    require("openpi.policies.policy_config", _INSTALL)
    from dreamavoid_gym.policies.openpi.checkpoints import read_policy

    policy = read_policy(config, folder, device, dtype)
    return adapt(policy, keys=keys, instruction=instruction, layout=layout, replan=replan, steps=steps)
