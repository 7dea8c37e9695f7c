"""The record of one replan, which is what `info["dreamavoid"]` and the results hold."""

import math
from dataclasses import dataclass
from typing import Any


@dataclass
class Decision:
    step: int
    trigger: list[float] | None = None  # A score per stage, if the trigger ran.
    intervened: bool = False  # A scored candidate ran.
    scores: list[float] | None = None  # NaN for a candidate that was dropped or not tried.
    chosen: int | None = None
    hazard: bool = False  # Even the chosen candidate looked likely to fail.
    fallback: str | None = None  # Why the base chunk ran although an intervention may have been due.
    seconds: float = 0.0  # The whole decision, the policy included.
    env_index: int | None = None  # Which of a vector environment's it was made for.

    def as_dict(self) -> dict[str, Any]:
        """Return plain values that JSON can hold."""
        scores = [None if math.isnan(score) else round(score, 5) for score in self.scores or []]
        return {name: value for name, value in vars(self).items() if name != "env_index"} | {"scores": scores or None}
