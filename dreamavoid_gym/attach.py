"""The Gymnasium wrapper that ties a wrapped policy's episode to an environment's."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import gymnasium as gym

if TYPE_CHECKING:
    from dreamavoid_gym.wrapper import DreamAvoidWrapper


@dataclass(frozen=True)
class _Shared:
    """Gymnasium deep-copies a wrapper's arguments into its spec; this keeps it from copying a model."""

    policy: "DreamAvoidWrapper"

    def __deepcopy__(self, memo: dict[int, Any]) -> "_Shared":
        return self


class AttachedEnv(gym.Wrapper, gym.utils.RecordConstructorArgs):
    """`info["dreamavoid"]` names the method and, on the first step of each chunk, describes the decision."""

    transparent = True  # See `simulator.bare_simulator`.

    def __init__(self, env: gym.Env, policy: "DreamAvoidWrapper | _Shared") -> None:
        self._policy = policy.policy if isinstance(policy, _Shared) else policy
        gym.utils.RecordConstructorArgs.__init__(self, policy=_Shared(self._policy))
        gym.Wrapper.__init__(self, env)
        if self._policy.interface:
            self._policy.interface.check_action_shape(env.action_space.shape)
        if self._policy.oracle:
            self._policy.oracle.bind(env)
        self._reporter = DecisionReporter(self._policy)

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[Any, dict[str, Any]]:
        observation, info = self.env.reset(seed=seed, options=options)
        self._policy.reset(seed=seed)
        return observation, self._with_decision(info)

    def step(self, action: Any) -> tuple[Any, Any, bool, bool, dict[str, Any]]:
        observation, reward, terminated, truncated, info = self.env.step(action)
        return observation, reward, terminated, truncated, self._with_decision(info)

    def _with_decision(self, info: dict[str, Any]) -> dict[str, Any]:
        return {**info, "dreamavoid": self._reporter.entry()}


class DecisionReporter:
    """Describes each decision once, at the first step after it."""

    def __init__(self, policy: "DreamAvoidWrapper") -> None:
        self._policy = policy
        self._reported: object = None

    def entry(self) -> dict[str, Any]:
        entry = {"method": self._policy.method, "replanned": False, "intervened": False, "hazard": False}
        decision = self._policy.decision
        if decision is not None and decision is not self._reported:
            entry |= {"replanned": True, **decision.as_dict()}
        self._reported = decision
        return entry
