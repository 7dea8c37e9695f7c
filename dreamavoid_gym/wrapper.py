"""The one line: `DreamAvoidWrapper(policy, checkpoint)`. `_decide` is the paper's Algorithm 1."""

import logging
import math
import time
from collections import deque
from collections.abc import Callable
from pathlib import Path
from typing import Any

import gymnasium as gym
import numpy as np
import torch

from dreamavoid_gym import parts
from dreamavoid_gym.attach import AttachedEnv
from dreamavoid_gym.attach_vector import AttachedVectorEnv
from dreamavoid_gym.checkpoint import Checkpoint
from dreamavoid_gym.decision import Decision
from dreamavoid_gym.errors import DreamAvoidError
from dreamavoid_gym.evaluator.oracle import Oracle
from dreamavoid_gym.evaluator.untrained import Selector
from dreamavoid_gym.intervention import Choice, Intervention
from dreamavoid_gym.methods import PRESETS, check_name
from dreamavoid_gym.observation import to_numpy
from dreamavoid_gym.policies.recent import RecentFrames
from dreamavoid_gym.proposer.prior import Prior, prior_maker, samplers_of
from dreamavoid_gym.proposer.samplers import Proposer
from dreamavoid_gym.randomness import NoiseStream
from dreamavoid_gym.settings import Settings
from dreamavoid_gym.situation import Situation

logger = logging.getLogger("dreamavoid")


class DreamAvoidWrapper:
    """Runs a frozen policy, and in critical phases picks the best of several chunks that it might have run.

    `method` picks a preset; `trigger`, `proposer` and `selector` replace one part with a name or a callable.
    Scoring stops after `time_limit` seconds. `on_hazard` is called before a chunk runs that looks likely to fail;
    it may wait, or raise to stop the robot. Other keywords override the checkpoint's `Settings`.
    """

    def __init__(
        self,
        policy: Any,
        checkpoint: Checkpoint | str | Path | None = None,
        *,
        method: str = "dreamavoid",
        trigger: str | parts.Trigger | None = None,
        proposer: str | Proposer | None = None,
        selector: str | Selector | None = None,
        time_limit: float | None = None,
        on_hazard: Callable[[Decision], object] | None = None,
        **settings: Any,
    ) -> None:
        row = PRESETS[check_name("method", method, PRESETS)]
        self.method, self.on_hazard, self._share = method, on_hazard, row.share
        self.env_index: int | None = None  # Set in the copies that a vector environment makes.
        self.checkpoint = Checkpoint.load(checkpoint) if isinstance(checkpoint, str | Path) else checkpoint
        self.interface = self.checkpoint.interface if self.checkpoint else None
        self.settings = (self.checkpoint.settings if self.checkpoint else Settings()).updated(**settings)
        self.policy = parts.resolve_policy(policy, row, self.checkpoint)
        self.replan = parts.resolve_replan(self.policy, self.interface)

        self._prior = prior_maker(self.policy)
        if trigger is None and selector is None and parts.stands_aside(row, self.checkpoint):
            trigger = "never"
        self._timing = parts.resolve_trigger(trigger, row, self.checkpoint, self.settings)
        self.proposer_name, propose = parts.resolve_proposer(proposer, row, self.settings, samplers_of(self.policy))
        select, redraws = parts.resolve_selector(selector, row, self.checkpoint, Oracle(self._fork_policy))
        self.oracle = select if isinstance(select, Oracle) else None
        if time_limit is not None and (self.oracle or not time_limit > 0):
            raise DreamAvoidError(f"time_limit must be positive, and None for the oracle; it is {time_limit}.")
        self._intervene: Callable[[Situation, Prior], Choice]
        self._intervene = Intervention(propose, select, self.settings, redraws, self.interface, time_limit)

        self._policy_noise, self._rng = NoiseStream(None), np.random.default_rng()
        self.reset()

    def reset(self, seed: int | None = None) -> None:
        """Forget the episode. As in Gymnasium, a seed restarts the noise, and None lets it run on."""
        if seed is not None:
            self._policy_noise, self._rng = NoiseStream(int(seed)), np.random.default_rng([seed, 2])
        if hasattr(self.policy, "reset"):
            self.policy.reset()
        self.step = 0
        self.act_on_batch: Callable[[Any], np.ndarray] | None = None  # An attached vector env's reset sets it.
        self.decision: Decision | None = None  # The latest one.
        self.choice: Choice | None = None  # The latest intervention's candidates.
        self.plan: deque[np.ndarray] = deque()  # Actions decided but not yet given out.
        self._recent = RecentFrames(getattr(self.policy, "frames", 1))
        self._scheduler, self._history = self._timing.new_scheduler(), self._timing.new_history(self.checkpoint)

    def attach(self, env: gym.Env | gym.vector.VectorEnv) -> Any:
        """Return `env` wrapped so that its `reset` resets this policy and its `info` tells what was decided."""
        return AttachedVectorEnv(env, self) if isinstance(env, gym.vector.VectorEnv) else AttachedEnv(env, self)

    def __call__(self, observation: Any, prior: Prior | None = None) -> np.ndarray:
        """Return the next action. `prior` is `prior_for(observation)`, if that has been called."""
        if self.act_on_batch:
            return self.act_on_batch(observation)
        self.observe(observation, prior)
        return self.take_action()

    def observe(self, observation: Any, prior: Prior | None = None) -> None:
        """The first half of a call: decide if a decision is due, or else keep what the next one will need."""
        if not self.plan:
            self.plan.extend(self._committed(self._decide(observation, prior)[: self.replan]))
        else:
            if self._recent.wants(len(self.plan)):
                self._recent.add(observation)
            if self._trigger_wants_frame:
                self._history.remember(self.step, self._situation(observation).observation)

    def take_action(self) -> np.ndarray:
        self.step += 1
        return self.plan.popleft()

    def infer(self, observation: Any) -> dict[str, Any]:
        """Return a whole chunk under "actions", as openpi's policies do. Run `replan` of them, then call again.

        For a policy that looks at several frames, pass a list of the last ones, oldest first.
        """
        self.plan.clear()
        steps_run = self.step - self.decision.step if self.decision else 0
        chunk = self._decide(self._recent.catch_up(observation, steps_run))
        if self._share < 1:
            chunk = self._committed(chunk[: self.replan])
        self.step += len(chunk[: self.replan])
        return {"actions": chunk, "dreamavoid": self.decision and self.decision.as_dict()}

    @property
    def reads_next_images(self) -> bool:
        """Whether the next call will look at the cameras."""
        return self._recent.wants(len(self.plan)) or self._trigger_wants_frame

    @property
    def _trigger_wants_frame(self) -> bool:
        return self._history.wants(self.step, self.step + len(self.plan)) and self._scheduler.waiting

    @torch.no_grad()
    def prior_for(self, observation: Any) -> Prior:
        """Encode the observation of the decision that is due."""
        return self._prior(self._recent.ending_in(observation), self._policy_noise)

    @torch.no_grad()
    def _decide(self, raw: Any, prior: Prior | None = None) -> np.ndarray:
        started = time.perf_counter()
        decision = self.decision = Decision(self.step, env_index=self.env_index)
        situation = self._situation(raw)
        prior = prior or self.prior_for(raw)
        try:
            if self._timing.score and self._scheduler.waiting:
                scores = to_numpy(self._timing.score(situation)).astype(float).reshape(-1)
                self._scheduler.update(self.step, scores)
                decision.trigger = scores.tolist()
            if self._scheduler.is_open(self.step):
                choice = self.choice = self._intervene(situation, prior)
                chunk, decision.intervened, decision.hazard = choice.candidates[choice.chosen], True, choice.hazardous
                decision.scores, decision.chosen = choice.scores.tolist(), choice.chosen
        except DreamAvoidError:
            raise
        except Exception as error:  # Whatever a model does, the robot still has its own policy.
            decision.fallback = f"{type(error).__name__}: {error}"
            logger.warning("Step %d runs the base chunk after %s", self.step, decision.fallback)
        if not decision.intervened:
            chunk = self._base_chunk(prior)
        decision.seconds = time.perf_counter() - started
        if decision.hazard and self.on_hazard:
            try:
                self.on_hazard(decision)
            except BaseException:
                self._history.forget(self.step)  # Someone may mend the scene before this step is decided again.
                raise
        return chunk

    def _committed(self, actions: np.ndarray) -> np.ndarray:
        """Return those that run before the next look."""
        share = self.settings.hazard_share if self.decision and self.decision.hazard else self._share
        return actions[: max(math.ceil(share * len(actions)), self._recent.frames)]

    def _situation(self, raw: Any) -> Situation:
        situation = Situation(raw, self.step, self.replan, self._rng, self._history)
        if self.interface:
            self.interface.check_observation(situation.observation)
        return situation

    def _base_chunk(self, prior: Prior) -> np.ndarray:
        if self.interface:
            self.interface.check_chunk(prior.base.shape)
        return prior.base

    def _fork_policy(self) -> tuple[Callable[[Any], np.ndarray], RecentFrames]:
        noise, recent = self._policy_noise.fork(), self._recent.fork()
        return lambda raw: self._prior(recent.ending_in(raw), noise).base, recent
