"""A wrapped policy on a Gymnasium vector environment: one episode state for each, and batched policy calls."""

import copy
from typing import TYPE_CHECKING, Any

import gymnasium as gym
import numpy as np
from gymnasium.vector.utils import iterate

from dreamavoid_gym.attach import DecisionReporter
from dreamavoid_gym.errors import DreamAvoidError

if TYPE_CHECKING:
    from dreamavoid_gym.wrapper import DreamAvoidWrapper

_OLD_GYMNASIUM = gym.__version__.startswith("0.")
_VectorWrapper: Any = getattr(gym.vector, "VectorEnvWrapper" if _OLD_GYMNASIUM else "VectorWrapper")


class AttachedVectorEnv(_VectorWrapper):
    """After its `reset`, the policy takes and gives batches. `info["dreamavoid"][i]` is environment i's entry."""

    def __init__(self, env: gym.vector.VectorEnv, policy: "DreamAvoidWrapper") -> None:
        super().__init__(env)
        if policy.oracle:
            raise DreamAvoidError("The oracle branches one simulator, so it takes a single environment.")
        if policy.interface:
            policy.interface.check_action_shape(env.single_action_space.shape)
        self._policy, self._copies = policy, [copy.copy(policy) for _ in range(env.num_envs)]  # They share the models.
        for index, one in enumerate(self._copies):
            one.env_index = index
        self._reporters = [DecisionReporter(one) for one in self._copies]
        mode = env.metadata.get("autoreset_mode", "SameStep" if _OLD_GYMNASIUM else "NextStep")
        self._mode = getattr(mode, "value", mode)
        self._ended = np.zeros(env.num_envs, bool)  # Those whose observation is an episode's last.

    def reset(self, *, seed: Any = None, options: dict[str, Any] | None = None) -> tuple[Any, dict[str, Any]]:
        chosen = np.array((options or {}).get("reset_mask", np.ones_like(self._ended)))
        observations, info = self.env.reset(seed=seed, options=options)
        for index in np.flatnonzero(chosen):
            self._copies[index].reset(None if seed is None else seed[index] if np.ndim(seed) else seed + index)
        self._ended[chosen] = False
        self._policy.act_on_batch = self._act
        return observations, self._with_decisions(info)

    def step(self, actions: Any) -> tuple[Any, Any, Any, Any, dict[str, Any]]:
        observations, rewards, terminated, truncated, info = self.env.step(actions)
        info, done = self._with_decisions(info), np.logical_or(terminated, truncated)
        restarted = {"SameStep": done, "NextStep": self._ended}.get(self._mode, np.zeros_like(done))
        for index in np.flatnonzero(restarted):
            self._copies[index].reset()
        self._ended = (self._ended | done) & ~restarted
        return observations, rewards, terminated, truncated, info

    def _act(self, observations: Any) -> np.ndarray:
        seen = list(iterate(self.env.observation_space, observations))
        running = [(index, one) for index, one in enumerate(self._copies) if not self._ended[index]]
        priors = {index: one.prior_for(seen[index]) for index, one in running if not one.plan}
        if len(priors) > 1:
            first, *others = priors.values()
            first.draw_base_with(others)
        space: Any = self.env.action_space
        actions = np.zeros(space.shape, space.dtype).clip(space.low, space.high)  # An ended episode ignores its own.
        # Every decision comes before any action is given out, as `on_hazard` may raise and the step be asked again.
        for index, one in running:
            one.observe(seen[index], priors.get(index))
        for index, one in running:
            actions[index] = one.take_action()
        return actions

    def _with_decisions(self, info: dict[str, Any]) -> dict[str, Any]:
        entries = np.array([reporter.entry() for reporter in self._reporters], object)
        return {**info, "dreamavoid": entries, "_dreamavoid": np.ones(len(entries), bool)}
