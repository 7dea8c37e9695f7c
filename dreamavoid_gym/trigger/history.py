"""Which past frames the trigger pools, decided by one function for training and acting."""

import numpy as np
import torch
from torch import Tensor

from dreamavoid_gym.observation import Observation
from dreamavoid_gym.trigger.encoders import Encoder


def latest_frames(frame_steps: np.ndarray, steps: np.ndarray) -> np.ndarray:
    """Return the index of the last frame taken at or before each step; the first frame stands in before it."""
    return np.maximum(np.searchsorted(frame_steps, steps, side="right") - 1, 0)


def causal_window(frame_steps: np.ndarray, now: np.ndarray | int, frames: int, stride: int) -> np.ndarray:
    """Return the indices (..., frames) of the frames at `now`, `now - stride`, and so on back."""
    return latest_frames(frame_steps, np.asarray(now)[..., None] - stride * np.arange(frames))


class FrameHistory:
    """One episode's encoded frames, as far back as the trigger looks."""

    def __init__(self, encoder: Encoder | None, frames: int = 1, stride: int = 1) -> None:
        self._encoder, self._frames, self._stride = encoder, frames, stride
        self._features: dict[int, Tensor] = {}

    def wants(self, step: int, next_decision: int) -> bool:
        """Say whether the decision at `next_decision` will pool the frame at `step`."""
        back, between = divmod(next_decision - step, self._stride)
        return not between and back < self._frames

    def encode(self, step: int, observation: Observation) -> Tensor:
        if step not in self._features:
            if self._encoder is None:
                raise LookupError("Encoded frames need a checkpoint.")
            self._features[step] = self._encoder(self._encoder.interface.clips(observation))
            steps = list(self._features)
            for stale in steps[: causal_window(np.array(steps), step, self._frames, self._stride)[-1]]:
                del self._features[stale]
        return self._features[step]

    def window(self, step: int, observation: Observation) -> Tensor:
        """Return (1, frames, size), newest first."""
        self.encode(step, observation)
        features = list(self._features.values())
        indices = causal_window(np.array(list(self._features)), step, self._frames, self._stride)
        return torch.stack([features[index] for index in indices], dim=1)
