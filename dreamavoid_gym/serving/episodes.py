"""One connection's own copy of a wrapped policy, and where its episodes begin.

openpi's client never says that an episode has ended. A stage flag that outlived its episode would turn every later one
into the base policy without a sign, so nothing is remembered until the client is known to mark its episodes.
"""

import copy
import secrets
from typing import Any

from dreamavoid_gym.errors import DreamAvoidError
from dreamavoid_gym.methods import PRESETS
from dreamavoid_gym.serving.request import Request
from dreamavoid_gym.transport.wire import OURS
from dreamavoid_gym.wrapper import DreamAvoidWrapper


class Episodes:
    def __init__(self, template: DreamAvoidWrapper, episode_per_connection: bool) -> None:
        self._wrapper = copy.copy(template)  # It shares the models; a seeded reset replaces all the rest.
        self._wrapper.reset(secrets.randbits(63))
        self._remembers = episode_per_connection

    def act(self, request: Request) -> dict[str, Any]:
        wrapper, step = self._wrapper, request.step
        self._remembers = self._remembers or step is not None
        if not self._remembers and PRESETS[wrapper.method].trigger == "once":
            raise DreamAvoidError(
                f"{wrapper.method} intervenes once an episode, so it must know where episodes begin. Add "
                f'"{OURS}": {{"step": ACTIONS_RUN_SO_FAR}} to each observation, or connect anew for each episode '
                "and serve with --episode-per-connection."
            )
        latest = wrapper.decision
        if not self._remembers or latest is None or (step is not None and (step == 0 or step < latest.step)):
            wrapper.reset(request.seed)
        if step is not None:
            wrapper.step = step
        result = wrapper.infer(request.observation)
        decision = {"method": wrapper.method, "proposer": wrapper.proposer_name, "remembers": self._remembers}
        # The choice was made for `replan` actions, so a client is given no more than that to run.
        return {"actions": result["actions"][: wrapper.replan], OURS: decision | result[OURS]}
