"""What is served, and the answer to each request. There are no sockets here."""

from pathlib import Path
from typing import Any

import numpy as np
import torch

from dreamavoid_gym.checkpoint import Checkpoint
from dreamavoid_gym.errors import DreamAvoidError
from dreamavoid_gym.methods import PRESETS, check_name
from dreamavoid_gym.policies.loading import as_policy, load_policy
from dreamavoid_gym.proposer.prior import prior_maker, samplers_of
from dreamavoid_gym.randomness import NoiseStream
from dreamavoid_gym.serving.episodes import Episodes
from dreamavoid_gym.serving.request import PROTOCOL, Request
from dreamavoid_gym.wrapper import DreamAvoidWrapper


class Service:
    """The models, which all connections share."""

    def __init__(
        self, policy: Any, checkpoint: Checkpoint | str | Path | None, method: str | None, max_candidates: int
    ) -> None:
        if isinstance(policy, DreamAvoidWrapper):
            if checkpoint or method:
                raise DreamAvoidError("This policy is wrapped already, so it takes no checkpoint or method.")
        elif check_name("method", method or ("dreamavoid" if checkpoint else "base"), PRESETS) != "base":
            policy = DreamAvoidWrapper(policy, checkpoint, method=method or "dreamavoid")
        elif isinstance(policy, str):
            policy = load_policy(policy, checkpoint.folder if isinstance(checkpoint, Checkpoint) else checkpoint)
        self.wrapper = policy if isinstance(policy, DreamAvoidWrapper) else None
        if self.wrapper and self.wrapper.oracle:
            raise DreamAvoidError("The oracle tries chunks in the simulator, so it cannot be served.")
        self.policy = self.wrapper.policy if self.wrapper else as_policy(policy)
        self.frames: int = getattr(self.policy, "frames", 1)
        self._samplers, self._prior = samplers_of(self.policy), prior_maker(self.policy)
        self._max_candidates = max_candidates

    def describe(self) -> dict[str, Any]:
        return {
            "protocol": PROTOCOL,
            "method": self.wrapper.method if self.wrapper else "base",
            "replan": self.wrapper.replan if self.wrapper else None,
            "max_candidates": self._max_candidates,
            "policy": {
                "samplers": list(self._samplers),
                "frames": self.frames,
                "replan": self.policy.replan,
                "default_replan": getattr(self.policy, "default_replan", None),
            },
        }

    @torch.no_grad()
    def ask_policy(self, request: Request) -> dict[str, Any]:
        sampler = request.sampler or ("sde" if "sde" in self._samplers else "ode")
        check_name("sampler", sampler, self._samplers)
        if request.kind == "candidates" and request.count > self._max_candidates:
            raise DreamAvoidError(
                f"{request.count} candidates are more than this server's --max-candidates, {self._max_candidates}."
            )
        if request.step == 0 and hasattr(self.policy, "reset"):
            self.policy.reset()
        prior = self._prior(request.observation, NoiseStream(request.seed))
        if request.kind != "candidates":
            return {"actions": prior.base}
        noise = NoiseStream(_candidate_seed(request))
        chunks = prior.draw(request.count, noise, sampler, request.noise_level, request.with_base)
        return {"candidates": chunks, "sampler": sampler}


class Session:
    """One connection's state."""

    def __init__(self, service: Service, episode_per_connection: bool) -> None:
        self._service, self._episode_per_connection = service, episode_per_connection
        self._episodes: Episodes | None = None

    def answer(self, message: Any) -> dict[str, Any]:
        request = Request.read(message, self._service.frames)
        if request.kind != "actions" or self._service.wrapper is None:
            return self._service.ask_policy(request)
        self._episodes = self._episodes or Episodes(self._service.wrapper, self._episode_per_connection)
        return self._episodes.act(request)


def _candidate_seed(request: Request) -> int | None:
    if request.candidate_seed is not None or request.seed is None:
        return request.candidate_seed
    return int(np.random.default_rng(request.seed).integers(2**63))  # Its own would repeat the base chunk's noise.
