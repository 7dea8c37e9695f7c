"""A request: an observation, as openpi's client sends it, which may hold options under the key "dreamavoid"."""

from dataclasses import dataclass, fields
from typing import Any

import numpy as np

from dreamavoid_gym.errors import DreamAvoidError, MismatchError
from dreamavoid_gym.methods import check_name
from dreamavoid_gym.settings import Settings
from dreamavoid_gym.transport.wire import OURS

PROTOCOL = 1
KINDS = ("actions", "base", "candidates")


@dataclass(frozen=True)
class Request:
    observation: Any
    kind: str = "actions"  # "base" and "candidates" always ask the policy itself, never a wrapper around it.
    step: int | None = None  # The actions run so far in this episode; 0 starts one.
    seed: int | None = None
    count: int = Settings.candidates
    sampler: str | None = None
    noise_level: float = Settings.noise_level
    with_base: bool = False
    candidate_seed: int | None = None

    @classmethod
    def read(cls, message: Any, frames: int) -> "Request":
        options = message.pop(OURS, {}) if isinstance(message, dict) else {}
        names = [field.name for field in fields(cls)]
        if not isinstance(options, dict) or options.keys() - names:
            raise DreamAvoidError(f'A request\'s "{OURS}" must be a dict with keys among {names}.')
        plain = {name: value.item() for name, value in options.items() if isinstance(value, np.generic)}
        request = cls(**{"observation": message, **options, **plain})
        if frames > 1 and not (isinstance(request.observation, list) and len(request.observation) == frames):
            raise MismatchError(
                f"This policy looks at {frames} consecutive observations: send a list of the last {frames}, oldest "
                "first. At an episode's start, repeat the first."
            )
        return request

    def __post_init__(self) -> None:
        if not (isinstance(self.kind, str) and isinstance(self.sampler, str | None)):
            raise DreamAvoidError("kind and sampler must be text.")
        check_name("kind", self.kind, KINDS)
        for name in ("step", "seed", "candidate_seed"):
            value = getattr(self, name)
            if value is not None and not (type(value) is int and 0 <= value < 2**63):
                raise DreamAvoidError(f"{name} must be a whole number from 0 to 2**63 - 1, not {value!r:.40}.")
        if type(self.count) is not int or self.count < 1:
            raise DreamAvoidError(f"count must be a whole number from 1 up, not {self.count!r:.40}.")
        if not isinstance(self.with_base, bool):
            raise DreamAvoidError(f"with_base must be true or false, not {self.with_base!r:.40}.")
        Settings(noise_level=self.noise_level)
