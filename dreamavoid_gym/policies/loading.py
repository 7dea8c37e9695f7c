"""From what a user has, an object or a SPEC string, to a policy."""

import inspect
import pkgutil
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any
from urllib.parse import parse_qsl

from dreamavoid_gym.errors import DreamAvoidError
from dreamavoid_gym.policies.callable import CallablePolicy
from dreamavoid_gym.policies.small import SmallPolicy
from dreamavoid_gym.proposer.protocol import FlowPolicy, Policy, PriorPolicy, SamplingPolicy
from dreamavoid_gym.storage import read_models

SMALL = "small"
POLICY_FOLDER = "policy"  # Inside a checkpoint that was trained for `small`.
SPECS = (
    "small, lerobot:REPO_OR_DIR, openpi:CONFIG:DIR, groot:REPO_OR_DIR, ws://HOST:PORT, tcp://HOST:PORT "
    "or python:MODULE.ATTRIBUTE"
)

# By name, so that only the library in use is imported.
_LOADERS = {
    "lerobot": "policies.lerobot:load_lerobot",
    "openpi": "policies.openpi:load_openpi",
    "groot": "policies.groot:load_groot",
    "ws": "serving.websocket_client:connect",
    "wss": "serving.websocket_client:connect",
    "tcp": "serving.groot_client:connect",
}
_ADAPTERS = {"lerobot": "policies.lerobot:adapt", "openpi": "policies.openpi:adapt", "gr00t": "policies.groot:adapt"}
_NUMBERS: dict[str, Callable[[str], Any]] = {"replan": int, "steps": int, "timeout": float}

_HOW_TO_ADAPT = """Pass a function from an observation to a (horizon, action_dim) chunk, or describe your flow model:

    class Adapter:
        noise_shape, steps, replan = (50, 14), 10, None
        def encode(self, observation): ...         # -> context; runs once for all candidates
        def velocity(self, context, x, time): ...  # -> noise minus action, (N, 50, 14); time runs from 1 to 0
        def decode(self, context, x): ...          # -> environment actions, (N, horizon, action_dim)

TorchFlowPolicy and DiffusersPolicy do this for a torch flow model and for one that predicts noise."""


def adapt(policy: Any, **options: Any) -> Policy:
    """Return the adapter for an object of LeRobot, openpi or Isaac-GR00T, with options such as `keys`."""
    if not (adapter := _adapter_of(policy)):
        raise unknown_policy(policy)
    _check_options(type(policy).__name__, options, adapter)
    return adapter(policy, **options)


def as_policy(policy: Any) -> Policy:
    if isinstance(policy, FlowPolicy | SamplingPolicy | PriorPolicy):
        return policy
    if _adapter_of(policy):
        return adapt(policy)
    sample = getattr(policy, "infer", policy)
    if not (callable(sample) and _takes(getattr(sample, "forward", sample), None)):
        raise unknown_policy(policy)
    return CallablePolicy(sample, getattr(policy, "replan", None))


def unknown_policy(policy: Any, known: str = "") -> DreamAvoidError:
    return DreamAvoidError(f"There is no policy adapter for {type(policy).__name__}. {known}{_HOW_TO_ADAPT}")


def load_policy(spec: str, checkpoint: str | Path | None = None, **options: Any) -> Policy:
    """Load a SPEC. Options are keywords, or its query: `lerobot:DIR?replan=8&keys.top=front`.

    The weights of `small` lie in the checkpoint trained for it.
    """
    name, _, query = spec.partition("?")
    scheme, _, target = name.partition(":")
    options = _parsed(query) | options
    if scheme in _LOADERS and target:
        load = _ours(_LOADERS[scheme])
        _check_options(name, options, load)
        return load(name if scheme in ("ws", "wss", "tcp") else target, **options)
    if scheme == "python":
        return as_policy(_built(name, options))
    if name != SMALL:
        raise DreamAvoidError(f"Unknown policy {spec!r}; choose {SPECS}.")
    if options:
        raise DreamAvoidError(f"The policy {name} takes no options, but got {list(options)}.")
    return load_small(checkpoint)


def with_replan(spec: str, steps: int | None) -> str:
    """Return a SPEC that runs `steps` of each chunk, unless it names its own number or takes no options."""
    address, _, query = spec.partition("?")
    if steps is None or "replan" in dict(parse_qsl(query)) or address.partition(":")[0] not in _LOADERS:
        return spec
    return f"{address}?{query}{'&' * bool(query)}replan={steps}"


def search_working_folder() -> None:
    """Let the installed command import from the current folder, as `python -m` does."""
    if str(Path.cwd()) not in sys.path:
        sys.path.append(str(Path.cwd()))


def _adapter_of(policy: Any) -> Any:
    packages = (kind.__module__.partition(".")[0] for kind in type(policy).__mro__)
    return next((_ours(_ADAPTERS[package]) for package in packages if package in _ADAPTERS), None)


def _ours(name: str) -> Any:
    return pkgutil.resolve_name(f"dreamavoid_gym.{name}")


def _parsed(query: str) -> dict[str, Any]:
    options: dict[str, Any] = {}
    for name, value in parse_qsl(query, keep_blank_values=True):
        if name.startswith("keys."):
            options.setdefault("keys", {})[name.removeprefix("keys.")] = value
            continue
        try:
            options[name] = _NUMBERS.get(name, str)(value)
        except ValueError:
            raise DreamAvoidError(f"The policy option {name} must be a number, not {value!r}.") from None
    if not isinstance(options.get("keys", {}), dict):
        raise DreamAvoidError("Write keys as keys.POLICY_KEY=ENV_KEY, joined by &.")
    return options


def _check_options(name: str, options: dict[str, Any], load: Callable[..., Any]) -> None:
    known = [key for key, value in inspect.signature(load).parameters.items() if value.kind is value.KEYWORD_ONLY]
    if unknown := [key for key in options if key not in known]:
        raise DreamAvoidError(f"Unknown options {unknown} for {name}; choose from {known}.")


def load_small(checkpoint: str | Path | None) -> SmallPolicy:
    if checkpoint is None or not Path(checkpoint, POLICY_FOLDER).is_dir():
        raise DreamAvoidError(
            "The small policy is stored in a checkpoint made by `dreamavoid train --policy small`; "
            + (f"{checkpoint} is not one." if checkpoint else "none was given.")
            + " Name a policy of your own with --policy."
        )
    return read_models(Path(checkpoint, POLICY_FOLDER), [SmallPolicy])[0][SMALL]


def _takes(function: Any, /, *arguments: Any, **keywords: Any) -> bool:
    try:
        inspect.signature(function).bind(*arguments, **keywords)
    except TypeError:
        return False
    except ValueError:  # Compiled code may have no signature.
        pass
    return True


def imported(spec: str) -> Any:
    """Return what `python:MODULE.ATTRIBUTE` names."""
    search_working_folder()
    name = spec.removeprefix("python:")
    try:
        return pkgutil.resolve_name(":".join(name.rsplit(".", 1)) if ":" not in name else name)
    except (AttributeError, ImportError, ValueError) as error:
        raise DreamAvoidError(f"Cannot load {spec}: {error}") from error


def _built(spec: str, options: dict[str, Any]) -> Any:
    """A class makes the policy. So does a function that takes the options, and no observation besides."""
    found = imported(spec)
    may_build = isinstance(found, type) or (inspect.isroutine(found) and (options or not _takes(found, None)))
    if may_build and _takes(found, **options):
        try:
            return found(**options)
        except OSError as error:
            raise DreamAvoidError(f"Cannot load {spec}: {error}") from error
    if options:
        own = f", or not these alone: it is called as {inspect.signature(found)}" if may_build else ""
        raise DreamAvoidError(f"The policy {spec} got {list(options)}, but takes no options{own}.")
    if isinstance(found, type):
        raise DreamAvoidError(f"The class {spec} needs arguments, {inspect.signature(found)}. Add them as ?NAME=VALUE.")
    return found
