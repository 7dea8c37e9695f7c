"""The yardstick: try each candidate in the simulator itself."""

from collections.abc import Callable
from typing import Any

import gymnasium as gym
import numpy as np

from dreamavoid_gym.errors import DreamAvoidError
from dreamavoid_gym.policies.recent import RecentFrames
from dreamavoid_gym.progress import beat
from dreamavoid_gym.simulator import Branchable, bare_simulator, cameras_switched, succeeded
from dreamavoid_gym.situation import Situation

_LOOKAHEAD_WITHOUT_LIMIT = 2000


class Oracle:
    """Runs a candidate, then the base policy with the noise it will really get, to the episode's end.

    A success scores 2 and ends the search, since nothing can beat it; a failure scores its final progress.
    `fork_policy` returns a function from an observation to the base chunk, which leaves the real noise unspent,
    and the frames that it looks back on.
    """

    def __init__(self, fork_policy: Callable[[], tuple[Callable[[Any], np.ndarray], RecentFrames]]) -> None:
        self._fork_policy = fork_policy
        self._simulator: Any = None
        self._step_limit: int | None = None

    def bind(self, env: gym.Env) -> None:
        self._simulator = bare_simulator(env)
        if not isinstance(self._simulator, Branchable):
            raise DreamAvoidError(
                f"The oracle needs an environment with save_state and restore_state, and no wrapper that "
                f"changes its observations or actions; {env} is not one."
            )
        self._step_limit = env.spec.max_episode_steps if env.spec else None

    def __call__(self, situation: Situation, candidates: np.ndarray) -> np.ndarray:
        if self._simulator is None:
            raise DreamAvoidError("The oracle tries candidates in the simulator, so use env = policy.attach(env).")
        scores = np.full(len(candidates), np.nan)
        saved = self._simulator.save_state()
        for index, candidate in enumerate(candidates):
            try:
                scores[index] = self._outcome(situation, candidate)
            finally:
                self._simulator.restore_state(saved)
            if scores[index] == 2:
                break
        return scores

    def _outcome(self, situation: Situation, chunk: np.ndarray) -> float:
        (policy, recent), queue = self._fork_policy(), list(chunk[: situation.replan])
        info: dict[str, Any] = {}
        for _ in range(self._step_limit - situation.step if self._step_limit else _LOOKAHEAD_WITHOUT_LIMIT):
            beat()
            with cameras_switched(self._simulator, on=recent.wants(len(queue) - 1)):
                observation, _, terminated, truncated, info = self._simulator.step(queue.pop(0))
            if succeeded(info):
                return 2.0
            if terminated or truncated:
                break
            if queue and recent.wants(len(queue)):
                recent.add(observation)
            queue = queue or list(policy(observation)[: situation.replan])
        return float(info.get("progress", 0.0))
