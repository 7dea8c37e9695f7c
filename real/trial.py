"""One trial on the rig, played once for both its result and its recording."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

import gymnasium as gym
import numpy as np

from dreamavoid_gym.data.episode import Episode
from dreamavoid_gym.decision import Decision
from dreamavoid_gym.errors import NonFiniteActionError
from dreamavoid_gym.evaluation.episode import Moment
from dreamavoid_gym.evaluation.outcome import summed_up
from dreamavoid_gym.evaluation.results import EpisodeResult
from dreamavoid_gym.evaluation.setup import Setup
from dreamavoid_gym.learning.recording import record
from dreamavoid_gym.wrapper import logger
from real.env import PiperXEnv
from real.errors import Hold
from real.wrapper import RealTimeWrapper


class Trial(gym.Wrapper):
    """Voiding every hold would favour the method that collides most, so the operator may count one as a failure."""

    def __init__(self, setup: Setup, method: str, seed: int) -> None:
        rig = setup.env.unwrapped
        assert isinstance(rig, PiperXEnv)
        self.rig, self._labels = rig, EpisodeResult(setup.task.name, method, seed, None)
        self._policy = RealTimeWrapper(setup.policy, setup.checkpoint, method=method, control=rig.config.control)
        super().__init__(self._policy.attach(setup.env))
        self._decisions: list[Decision] = []
        self._seen: Any = None

    @property
    def begun(self) -> bool:
        return self._seen is not None

    def play(self, record_every: int) -> tuple[EpisodeResult, Episode]:
        with self.rig.holding_on_error(), self._blind():
            episode = record(self, self._policy, self._labels.seed, lambda step: step % record_every == 0)
        end = Moment(len(episode.actions), None, self._seen, {}, episode.success)
        return summed_up(self._labels, self._policy, self._decisions, end), _with_chunks_as_run(episode)

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[Any, dict[str, Any]]:
        self._seen, info = self.env.reset(seed=seed, options=options)
        return self._seen, info

    def step(self, action: Any) -> tuple[Any, Any, bool, bool, dict[str, Any]]:
        decision = self._policy.decision
        if decision and decision.step == self._policy.step - 1:
            if decision.fallback:  # Going on would measure the base policy under another name.
                raise Hold(f"a decision failed with {decision.fallback}")
            self._decisions.append(decision)
        try:
            outcome = self.env.step(action)
        except Hold:
            verdict = self.rig.operator.verdict()  # One that was given during a dream stands, whatever came after.
            if verdict is None and not self.rig.operator.blames_policy():
                raise
            return self._seen, float(bool(verdict)), True, False, {"is_success": bool(verdict), "failed": not verdict}
        self._seen = outcome[0]
        return outcome

    @contextmanager
    def _blind(self) -> Iterator[None]:
        """To name a broken trigger or evaluator would show the method, which is about to be played again."""
        was_disabled, logger.disabled = logger.disabled, True
        try:
            yield
        except (Hold, NonFiniteActionError):
            self.rig.guard.hold("the trial cannot go on")  # The rig has told its own faults already.
            raise
        finally:
            logger.disabled = was_disabled


def _with_chunks_as_run(episode: Episode) -> Episode:
    """A world model must learn from the actions that followed a decision, not from a chunk that was cut short."""
    replan = episode.plans.shape[1]
    cut = np.append(np.diff(episode.plan_steps) < replan, False)
    return replace(
        episode, plans=np.where(cut[:, None, None], episode.chunks_from(episode.plan_steps, replan), episode.plans)
    )
