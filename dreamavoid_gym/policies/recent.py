"""The last few observations, for a policy that looks at more than one. Kept here, so adapters hold no episode state."""

import copy
from collections import deque
from typing import Any

from dreamavoid_gym.errors import MismatchError


class RecentFrames:
    def __init__(self, frames: int) -> None:
        self.frames = frames
        self._seen: deque[Any] = deque(maxlen=frames)

    def wants(self, steps_to_decision: int) -> bool:
        return steps_to_decision < self.frames

    def add(self, observation: Any) -> None:
        self._seen.append(copy.deepcopy(observation))  # An environment may reuse its buffers.

    def ending_in(self, observation: Any) -> Any:
        """Return what the policy is given at a decision. The first frame stands in for those before the episode."""
        if self.frames == 1:
            return observation
        self.add(observation)
        return [self._seen[0]] * (self.frames - len(self._seen)) + list(self._seen)

    def catch_up(self, observations: Any, steps_run: int) -> Any:
        """Take in all but the last of `observations`, which end `steps_run` steps after the last one seen."""
        if self.frames == 1:
            return observations
        given = observations if isinstance(observations, list) else [observations]
        if len(given) < max(min(self.frames, steps_run), 1):
            raise MismatchError(
                f"This policy looks at {self.frames} consecutive observations and {steps_run} steps have run since "
                f"the last, but it got {len(given)}. Pass `infer` a list of the last {self.frames}, oldest first."
            )
        for observation in (given[-steps_run:] if steps_run else given)[:-1]:
            self.add(observation)
        return given[-1]

    def fork(self) -> "RecentFrames":
        twin = RecentFrames(self.frames)
        twin._seen = self._seen.copy()
        return twin
