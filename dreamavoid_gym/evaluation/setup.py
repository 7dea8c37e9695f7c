"""An environment, a policy and a checkpoint by name, so that any worker process can build its own."""

import ast
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any
from urllib.parse import parse_qsl

import gymnasium as gym

from dreamavoid_gym.checkpoint import Checkpoint, shipped_checkpoint
from dreamavoid_gym.envs import BUILTIN_TASKS
from dreamavoid_gym.envs.gl import load_triton_first
from dreamavoid_gym.errors import DreamAvoidError
from dreamavoid_gym.policies.loading import SMALL, load_policy, search_working_folder
from dreamavoid_gym.proposer.defaults import Proposal
from dreamavoid_gym.proposer.protocol import Policy


@dataclass(frozen=True)
class Task:
    name: str
    env_id: str
    env_kwargs: dict[str, Any] = field(default_factory=dict)
    proposal: Proposal = field(default_factory=Proposal)  # What training puts in the checkpoint by default.
    stock_keys: dict[str, str] = field(default_factory=dict)  # The `keys` and `layout` for openpi's own server.
    stock_layout: str = "hwc"
    replan: int | None = None  # The protocol's, for when neither the policy nor a checkpoint says.

    def make(self, **kwargs: Any) -> gym.Env:
        search_working_folder()
        load_triton_first()  # A user's environment may start Mesa on its own.
        name, _, query = self.env_id.partition("?")
        pairs = parse_qsl(query.replace("+", "%2B"), keep_blank_values=True)  # 1e+3 holds no space.
        options = {key: _literal(value) for key, value in pairs}
        try:
            return gym.make(name, **{"disable_env_checker": True, **self.env_kwargs, **options, **kwargs})
        except (TypeError, ValueError) as error:
            if not options:
                raise
            raise DreamAvoidError(f"Cannot make the environment {name!r} with {options}: {error}") from error
        except (gym.error.Error, ModuleNotFoundError) as error:
            raise DreamAvoidError(
                f"Cannot make the environment {self.env_id!r}: {error} "
                "(One that a module of yours registers is named MODULE:ID.)"
            ) from error


def _literal(text: str) -> Any:
    """Read numbers, lists, None and booleans as Python does, true and false too. Anything else is text."""
    try:
        return ast.literal_eval(text.title() if text in ("true", "false") else text)
    except (SyntaxError, TypeError, ValueError):
        return text


def policy_name(spec: str) -> str:
    """Return the SPEC as a run records it. A timeout changes no result, so a stalled run may resume with another."""
    if spec.startswith("python:"):  # What a factory does with its timeout is not known.
        return spec
    address, _, query = spec.partition("?")
    options = "&".join(option for option in query.split("&") if not option.startswith("timeout="))
    return f"{address}?{options}" if options else address


@dataclass
class Setup:
    task: Task
    policy_spec: str
    checkpoint_folder: Path | None

    @cached_property
    def env(self) -> gym.Env:
        return self.task.make()

    @cached_property
    def policy(self) -> Policy:
        folder = self.checkpoint_folder
        # A checkpoint learned from recordings holds no policy, and nor does a collection.
        is_shipped = self.is_light and self.task.env_id in BUILTIN_TASKS.values()
        if is_shipped and (not self.checkpoint or "data" in self.checkpoint.trained_for):
            folder = shipped_checkpoint(self.task.env_id)
        return load_policy(self.policy_spec, folder)

    @cached_property
    def checkpoint(self) -> Checkpoint | None:
        return Checkpoint.load(self.checkpoint_folder) if self.checkpoint_folder else None

    @property
    def names(self) -> dict[str, Any]:
        return {"env": self.task.env_id, "options": self.task.env_kwargs, "policy": policy_name(self.policy_spec)}

    @property
    def is_light(self) -> bool:
        """Whether a copy per core is safe, and one thread each is fastest."""
        return self.policy_spec == SMALL

    def close(self) -> None:
        if "env" in vars(self):
            vars(self).pop("env").close()

    def __reduce__(self) -> tuple[Any, ...]:
        return Setup, (self.task, self.policy_spec, self.checkpoint_folder)  # Only the names go to a worker.
