"""What every simulated environment refuses, in the same words."""

from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from dreamavoid_gym.errors import DreamAvoidError


def check_render_mode(mode: str | None) -> None:
    if mode not in (None, "rgb_array"):
        raise DreamAvoidError(f"Unknown render_mode {mode!r}. Use 'rgb_array' or None.")


def checked_action(action: Any, size: int, dtype: DTypeLike) -> np.ndarray:
    """Return a copy, which an episode may keep."""
    values = np.array(action, dtype)
    if values.shape != (size,) or not np.isfinite(values).all():
        raise ValueError(f"An action must be {size} finite numbers, not {action!r}.")
    return values


def check_same_task(saved: str, current: str) -> None:
    if saved != current:
        raise DreamAvoidError(f"This state was saved in {saved} and cannot be restored in {current}.")
