"""The methods, as presets of one decision loop. A new method is a new row."""

from collections.abc import Collection
from dataclasses import dataclass

from dreamavoid_gym.errors import DreamAvoidError

LEARNED_SELECTORS = ("da-vanilla", "da-abl", "gpc-rank", "dreamavoid", "no-dream")


@dataclass(frozen=True)
class Method:
    trigger: str  # never, once (per stage), window (through the critical window) or always (every replan).
    proposer: str
    selector: str
    with_base: bool = False  # The base chunk is one of the candidates.
    redraws: bool = False  # More candidates are drawn when all look bad.
    share: float = 1.0  # Of the usual replanning interval.
    policy: str | None = None  # A policy in the checkpoint that stands in for the user's.

    @property
    def is_learned(self) -> bool:
        """Whether it needs a checkpoint."""
        return self.trigger in ("once", "window") or self.selector in LEARNED_SELECTORS or self.policy is not None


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
# Would something simpler do as well as `dreamavoid`?
CONTROLS = {
    "replan-twice": Method("never", "ode", "consensus", share=0.5),
    "fine-tuned": Method("never", "ode", "consensus", policy="fine-tuned"),
    "no-dream": Method("window", "sde", "no-dream", with_base=True, redraws=True),
}
PRESETS = METHODS | CONTROLS
_GROUPS = {"all": METHODS, "controls": CONTROLS}


def named_methods(text: str) -> list[str]:
    """Return the methods in a list joined by commas, where `all` and `controls` stand for their groups."""
    names = [name for part in map(str.strip, text.split(",")) for name in _GROUPS.get(part, [part])]
    return [name if is_own(name) else check_name("method", name, PRESETS) for name in dict.fromkeys(names)]


def is_own(name: str) -> bool:
    """Say whether it names a user's dict of the wrapper's keywords, as `python:MODULE.ATTRIBUTE`."""
    return name.startswith("python:")


def preset(name: str) -> Method:
    """Return a method's row. Of a user's own, nothing is known but that it may need the trigger."""
    return Method("window", "sde", "own") if is_own(name) else PRESETS[name]


def check_name(kind: str, name: str, choices: Collection[str]) -> str:
    if name not in choices:
        raise DreamAvoidError(f"Unknown {kind} {name!r}; choose from {', '.join(choices)}.")
    return name
