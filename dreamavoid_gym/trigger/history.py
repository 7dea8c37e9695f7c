"""Which past frames the trigger pools, decided by one function for training and acting."""

import copy

import numpy as np
import torch
from torch import Tensor

from dreamavoid_gym.errors import DreamAvoidError
from dreamavoid_gym.observation import Observation
from dreamavoid_gym.trigger.encoders import Encoder


def latest_frames(frame_steps: np.ndarray, steps: np.ndarray) -> np.ndarray:
    """Return the index of the last frame taken at or before each step; the first frame stands in before it."""
    return np.maximum(np.searchsorted(frame_steps, steps, side="right") - 1, 0)


def causal_window(frame_steps: np.ndarray, now: np.ndarray | int, frames: int, stride: int) -> np.ndarray:
    """Return the indices (..., frames) of the frames at `now`, `now - stride`, and so on back."""
    return latest_frames(frame_steps, np.asarray(now)[..., None] - stride * np.arange(frames))


class FrameHistory:
    """One episode's frames, as far back as the trigger looks. Each is encoded once, when first needed."""

    def __init__(self, encoder: Encoder | None, frames: int = 1, stride: int = 1) -> None:
        self._encoder, self._frames, self._stride = encoder, frames, stride
        self._seen: dict[int, Observation | Tensor] = {}

    def wants(self, step: int, next_decision: int) -> bool:
        """Say whether the decision at `next_decision` will pool the frame at `step`."""
        back, between = divmod(next_decision - step, self._stride)
        return not between and back < self._frames

    def remember(self, step: int, observation: Observation) -> None:
        """Keep a frame for a later decision, copying it because an environment may reuse its buffers."""
        self._seen[step] = copy.deepcopy(observation)

    def forget(self, step: int) -> None:
        self._seen.pop(step, None)

    def encode(self, step: int, observation: Observation) -> Tensor:
        """Return (1, size)."""
        if step not in self._seen:
            self._seen[step] = observation
            steps = list(self._seen)
            for stale in steps[: self._window(step)[-1]]:
                del self._seen[stale]
        return self._encoded(step)

    def window(self, step: int, observation: Observation) -> Tensor:
        """Return (1, frames, size), newest first."""
        self.encode(step, observation)
        steps = list(self._seen)
        return torch.stack([self._encoded(steps[index]) for index in self._window(step)], dim=1)

    def _window(self, step: int) -> np.ndarray:
        return causal_window(np.array(list(self._seen)), step, self._frames, self._stride)

    def _encoded(self, step: int) -> Tensor:
        frame = self._seen[step]
        if isinstance(frame, Tensor):
            return frame
        if self._encoder is None:
            raise DreamAvoidError(
                "Encoded frames come from a checkpoint's encoder, and this wrapper has no checkpoint."
            )
        features = self._seen[step] = self._encoder(self._encoder.interface.clips(frame))
        return features
