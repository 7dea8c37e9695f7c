"""The trigger, polled by its own thread at a set rate, so that the control loop never waits for it."""

import threading
import time
from collections import deque
from collections.abc import Callable
from typing import Any

import numpy as np
import torch

from dreamavoid_gym.observation import to_numpy
from real.errors import Hold

Recent = list[tuple[int, Any]]  # Consecutive steps with their observations, oldest first.

_IDLE_SECONDS = 2.0


class PolledTrigger:
    """One episode's. Its thread ends when no frames come, and starts again when they do."""

    def __init__(self, score: Callable[[Recent], Any], span: int, hz: float, timeout: float) -> None:
        self._score, self._period, self._timeout = score, 1 / hz, timeout
        self._recent: deque[tuple[int, Any]] = deque(maxlen=span)
        self._changed = threading.Condition()
        self._unseen = self._running = False
        self._busy_since: float | None = None
        self._failure: str | None = None
        self._latest = self.peak = np.empty(0)  # The peak is each stage's highest score since the last `take`.
        self.polls, self.seconds = 0, 0.0  # How many scores it has given, and how long the last took.

    def offer(self, step: int, observation: Any, to_score: bool = True) -> None:
        """Hand over a frame, which must not be written to afterwards. Only an episode's first waits for its score."""
        with self._changed:
            self._recent.append((step, observation))
            self._unseen = to_score or not self.polls
            if not self._running:
                self._running = True
                threading.Thread(target=self._run, name="trigger", daemon=True).start()
            self._changed.notify_all()
            answered = self._changed.wait_for(lambda: self.polls or self._failure, self._timeout)
            if not answered or time.monotonic() - (self._busy_since or np.inf) > self._timeout:
                self._failure = f"gave no score for {self._timeout:g} s (trigger_seconds)"
            if self._failure:
                raise Hold(f"the trigger {self._failure}")

    def take(self) -> np.ndarray:
        with self._changed:
            peak, self.peak = self.peak, self._latest
            return peak

    @torch.no_grad()
    def _run(self) -> None:
        due = time.monotonic()
        try:
            while recent := self._next_frames():
                started = time.monotonic()
                self._keep(to_numpy(self._score(recent)).astype(float).reshape(-1))
                self.seconds, due = time.monotonic() - started, max(due + self._period, started)
                time.sleep(max(due - time.monotonic(), 0))
        except BaseException as error:  # However it dies, the control loop must hear of it.
            with self._changed:
                self._failure = f"died of {error!r}"
                self._changed.notify_all()

    def _next_frames(self) -> Recent:
        with self._changed:
            self._running = self._changed.wait_for(lambda: self._unseen, _IDLE_SECONDS)
            self._unseen, self._busy_since = False, time.monotonic() if self._running else None
            return list(self._recent) if self._running else []

    def _keep(self, scores: np.ndarray) -> None:
        if not (scores.size and np.isfinite(scores).all()):
            raise FloatingPointError(f"its scores were {scores}")
        with self._changed:
            self.peak = np.maximum(self.peak, scores) if self.polls else scores
            self._latest, self._busy_since = scores, None
            self.polls += 1
            self._changed.notify_all()
