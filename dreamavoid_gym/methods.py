"""The methods, as presets of one decision loop. A new method is a new row."""

from collections.abc import Collection
from dataclasses import dataclass

from dreamavoid_gym.errors import DreamAvoidError

LEARNED_SELECTORS = ("da-vanilla", "da-abl", "gpc-rank", "dreamavoid")


@dataclass(frozen=True)
class Method:
    trigger: str  # never, once (per stage), window (through the critical window) or always (every replan).
    proposer: str
    selector: str
    with_base: bool = False  # The base chunk is one of the candidates.
    redraws: bool = False  # More candidates are drawn when all look bad.

    @property
    def is_learned(self) -> bool:
        """Whether it needs a checkpoint."""
        return self.trigger in ("once", "window") or self.selector in LEARNED_SELECTORS


METHODS = {
    "base": Method("never", "ode", "consensus"),
    "random": Method("once", "sde", "random"),
    "repeated-ode": Method("once", "ode", "da-abl"),
    "gpc-rank": Method("always", "ode", "gpc-rank"),
    "da-vanilla": Method("once", "sde", "da-vanilla"),
    "da-abl": Method("once", "sde", "da-abl"),
    "dreamavoid": Method("window", "sde", "dreamavoid", with_base=True, redraws=True),
    "consensus": Method("always", "ode", "consensus"),
    "oracle": Method("window", "sde", "oracle"),
}


def check_name(kind: str, name: str, choices: Collection[str]) -> str:
    if name not in choices:
        raise DreamAvoidError(f"Unknown {kind} {name!r}; choose from {', '.join(choices)}.")
    return name
