"""From what a user has, an object or a SPEC string, to a policy."""

import inspect
import pkgutil
import sys
from pathlib import Path
from typing import Any

from dreamavoid_gym.errors import DreamAvoidError
from dreamavoid_gym.policies.callable import CallablePolicy
from dreamavoid_gym.policies.protocol import FlowPolicy, Policy, SamplingPolicy
from dreamavoid_gym.policies.small import SmallPolicy
from dreamavoid_gym.storage import read_models

SMALL = "small"
POLICY_FOLDER = "policy"  # Inside a checkpoint that was trained for `small`.


def as_policy(policy: Any) -> Policy:
    if isinstance(policy, FlowPolicy | SamplingPolicy):
        return policy
    sample = getattr(policy, "infer", policy)
    if not (callable(sample) and _takes_one_argument(sample)):
        raise DreamAvoidError(
            f"A {type(policy).__name__} is not a policy. Pass a function from an observation to a (horizon, "
            "action_dim) chunk, or an object with such an `infer` method. For a flow model, pass a TorchFlowPolicy, "
            "or an object with all of encode, velocity, decode, noise_shape, steps and replan."
        )
    return CallablePolicy(sample, getattr(policy, "replan", None))


def load_policy(spec: str, checkpoint: str | Path | None = None) -> Policy:
    """Load `small`, whose weights lie in the checkpoint trained for it, or `python:MODULE.ATTRIBUTE`."""
    if spec == SMALL:
        if checkpoint is None or not Path(checkpoint, POLICY_FOLDER).is_dir():
            raise DreamAvoidError(
                f"The small policy is stored in a checkpoint made by `dreamavoid train --policy small`; "
                f"{checkpoint} is not one."
            )
        return read_models(Path(checkpoint, POLICY_FOLDER), [SmallPolicy])[0][SMALL]
    if spec.startswith("python:"):
        return as_policy(_imported(spec.removeprefix("python:")))
    raise DreamAvoidError(f"Unknown policy {spec!r}; choose small or python:MODULE.ATTRIBUTE.")


def search_working_folder() -> None:
    """Let the installed command import from the current folder, as `python -m` does."""
    if str(Path.cwd()) not in sys.path:
        sys.path.append(str(Path.cwd()))


def _takes_one_argument(sample: Any) -> bool:
    try:
        inspect.signature(getattr(sample, "forward", sample)).bind(None)
    except TypeError:
        return False
    except ValueError:  # Compiled code may have no signature.
        pass
    return True


def _imported(name: str) -> Any:
    search_working_folder()
    try:
        found = pkgutil.resolve_name(":".join(name.rsplit(".", 1)) if ":" not in name else name)
    except (AttributeError, ImportError, ValueError) as error:
        raise DreamAvoidError(f"Cannot load the policy python:{name}: {error}") from error
    return found() if isinstance(found, type) else found
