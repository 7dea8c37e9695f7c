"""The stage flags that turn trigger scores into interventions (paper, equation 2)."""

import math

import numpy as np


class StageScheduler:
    """A stage's flag is set when its score first reaches `threshold`, and stays set for the episode.

    Decisions within `window` steps of that moment intervene. A window of 1 is the paper's once per stage.
    So do decisions before it at which the stage scores at least `early`; they do not start the window's clock,
    or it could run out before the contact.
    """

    def __init__(self, threshold: float, window: int = 1, early: float = math.inf) -> None:
        self._threshold, self._window, self._early = threshold, window, early
        self._approaching = False
        self._fired_at: np.ndarray | None = None

    @property
    def waiting(self) -> bool:
        """Whether a score could still change anything."""
        return self._fired_at is None or bool(np.isnan(self._fired_at).any())

    def update(self, step: int, scores: np.ndarray) -> None:
        if not np.isfinite(scores).all():
            raise FloatingPointError(f"the trigger gave {scores}")
        if self._fired_at is None:
            self._fired_at = np.full(len(scores), np.nan)
        self._fired_at[np.isnan(self._fired_at) & (scores >= self._threshold)] = step
        self._approaching = bool((np.isnan(self._fired_at) & (scores >= self._early)).any())

    def is_open(self, step: int) -> bool:
        return self._approaching or self.is_flagged(step)

    def is_flagged(self, step: int) -> bool:
        return self._fired_at is not None and bool((step - self._fired_at < self._window).any())
