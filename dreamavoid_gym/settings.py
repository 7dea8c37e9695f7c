"""The numbers that steer an intervention. A checkpoint stores them, and the wrapper's keywords override them."""

from dataclasses import dataclass, fields, replace
from numbers import Integral, Real
from typing import Any

from dreamavoid_gym.errors import DreamAvoidError


@dataclass(frozen=True)
class Settings:
    candidates: int = 8
    """Chunks drawn from the policy at an intervention."""
    noise_level: float = 0.3
    """The SDE's noise level."""
    threshold: float = 0.5
    """The trigger score (γ) at which a stage's flag is set."""
    early_threshold: float = 0.05
    """A critical window also covers the approach, from this score on: there is more room to steer then."""
    window_steps: int = 90
    """How long a critical window stays open after the flag is set; training sets it to three seconds."""
    safe_score: float = 0.95
    """`dreamavoid` draws more candidates while none has this chance of success."""
    margin: float = 0.05
    """`dreamavoid` leaves the base chunk only for a chance of success higher by more than this."""
    redraws: int = 3
    """The most extra rounds."""
    redraw_candidates: int = 64
    """Candidates in each extra round."""
    spread: float = 8.0
    """How much wider than the policy's own samples the extra candidates lie."""
    hazard_score: float = 0.5
    """A chosen chunk with less than this chance of success is a hazard, and the caller is told."""
    hazard_share: float = 1.0
    """The share of a hazardous chunk that runs before the policy looks again."""

    def __post_init__(self) -> None:
        for field in fields(self):
            value = getattr(self, field.name)
            low = 1 if field.name in ("candidates", "window_steps", "redraw_candidates") else 0
            high = 1 if field.name.endswith(("threshold", "share")) else 100_000
            whole = field.type is int
            if not (isinstance(value, Integral if whole else Real) and low <= float(value) <= high):
                kind = "a whole number" if whole else "a number"
                raise DreamAvoidError(f"{field.name} must be {kind} from {low} to {high}, not {value!r}.")

    def updated(self, **changes: Any) -> "Settings":
        names = [field.name for field in fields(self)]
        if unknown := sorted(changes.keys() - names):
            raise DreamAvoidError(f"Unknown settings {unknown}; choose from {names}.")
        return replace(self, **changes)
