"""`DreamAvoidWrapper` for a world that does not wait: the same decisions, with the trigger off the control loop."""

import copy
from dataclasses import replace
from typing import Any

import numpy as np

from dreamavoid_gym.errors import DreamAvoidError
from dreamavoid_gym.observation import read_observation
from dreamavoid_gym.parts import Timing
from dreamavoid_gym.proposer.prior import Prior
from dreamavoid_gym.situation import Situation
from dreamavoid_gym.wrapper import DreamAvoidWrapper
from real.config import Control
from real.pacing import PERIOD
from real.trigger import PolledTrigger, Recent

_MOST_GIVEN_WAY = 0.25  # Of a chunk.


class RealTimeWrapper(DreamAvoidWrapper):
    """A score that opens a critical phase cuts the running chunk short, unless an intervention chose that chunk."""

    _polled: Timing | None = None  # The timing whose `score` the trigger's thread calls.
    trigger: PolledTrigger | None = None

    def __init__(self, *args: Any, control: Control | None = None, **options: Any) -> None:
        super().__init__(*args, **options)
        self._control = control or Control()
        if self._timing.score and self._timing.threshold > 0:  # At 0, as for "always", there is nothing to watch for.
            self._polled = self._timing
            self._timing = replace(self._timing, score=lambda situation: self.trigger and self.trigger.take(), frames=1)
            self.reset()

    def reset(self, seed: int | None = None) -> None:
        super().reset(seed)
        if self._polled:
            span = (self._polled.frames - 1) * self._polled.stride + 1
            self._trigger_rng = np.random.default_rng(None if seed is None else [seed, 3])
            self.trigger = PolledTrigger(self._score, span, self._control.trigger_hz, self._control.trigger_seconds)

    def __call__(self, observation: Any, prior: Prior | None = None) -> np.ndarray:
        trigger = self.trigger if self._scheduler.waiting else None
        if trigger:
            if self.interface and not self.step:  # A mismatch has its own error; it is no dead trigger.
                self.interface.check_observation(read_observation(observation))
            # A poll that overlapped the replan would slow it, as both need the interpreter and often one GPU.
            steps_needed = trigger.seconds / PERIOD + 1
            gives_way = len(self.plan) < steps_needed < _MOST_GIVEN_WAY * (self.replan or 0)
            trigger.offer(self.step, observation, to_score=not gives_way)
        mid_chunk = bool(self.plan)
        action = super().__call__(observation, prior)
        if trigger and mid_chunk and self._calls_for_a_dream(trigger.peak):
            while len(self.plan) >= self._recent.frames:  # A policy that sees several frames must first be shown them.
                self.plan.pop()
        return action

    def infer(self, observation: Any) -> dict[str, Any]:
        raise DreamAvoidError("RealTimeWrapper must see every step: call policy(observation), not infer.")

    def _calls_for_a_dream(self, scores: np.ndarray) -> bool:
        if self.decision is None or self.decision.intervened or self.decision.fallback:
            return False
        scheduler = copy.deepcopy(self._scheduler)  # The flags are set by the decision itself.
        scheduler.update(self.step, scores)
        return scheduler.is_open(self.step)

    def _score(self, recent: Recent) -> Any:
        """Score the newest frame with the very past frames that training pooled, whatever the polling rate."""
        assert self._polled and self._polled.score
        history, (now, newest) = self._polled.new_history(self.checkpoint), recent[-1]
        for step, observation in recent[:-1]:
            if step == 0 or history.wants(step, now):
                history.remember(step, read_observation(observation))
        return self._polled.score(Situation(newest, now, self.replan, self._trigger_rng, history))
