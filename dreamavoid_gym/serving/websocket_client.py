"""`ws://`: the policy behind `dreamavoid serve`, or behind openpi's own server."""

from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

import numpy as np

from dreamavoid_gym.proposer.prior import Prior
from dreamavoid_gym.randomness import NoiseStream
from dreamavoid_gym.serving.openpi_inputs import OpenpiInputs
from dreamavoid_gym.serving.request import PROTOCOL
from dreamavoid_gym.transport.link import MAX_FRAMES, REPLY_SECONDS
from dreamavoid_gym.transport.websocket_link import WebsocketLink
from dreamavoid_gym.transport.wire import OURS, pack


def connect(
    url: str,
    *,
    replan: int | None = None,
    timeout: float = REPLY_SECONDS,
    instruction: str | None = None,
    keys: Mapping[str, str] | None = None,
    layout: str | None = None,
) -> "ServedPolicy | OpenpiServerPolicy":
    inputs = OpenpiInputs(keys, instruction, layout)
    link = WebsocketLink(url, timeout)
    return (ServedPolicy if OURS in link.metadata else OpenpiServerPolicy)(link, inputs, replan)


class OpenpiServerPolicy:
    """openpi's server takes no seed or noise level, so it is a black box whose candidates are repeated calls."""

    def __init__(self, link: WebsocketLink, inputs: OpenpiInputs, replan: int | None) -> None:
        self._link, self._inputs, self.replan = link, inputs, replan
        self.metadata, self.close = link.metadata, link.close

    def sample_chunk(self, observation: Any) -> np.ndarray:
        reply = self._link.ask(pack(self._inputs(observation)))
        if isinstance(reply, dict) and OURS in reply:
            raise self._link.error("passes on a wrapped policy's choices, which must not be wrapped again.")
        return self._link.numbers(reply, "actions", ndim=2)


class ServedPolicy:
    """The policy itself, even if the server also wraps it: so `base` is the base policy, and nothing wraps twice."""

    def __init__(self, link: WebsocketLink, inputs: OpenpiInputs, replan: int | None) -> None:
        protocol, served = map(link.metadata[OURS].get, ("protocol", "policy"))
        if not (type(protocol) is int and protocol == PROTOCOL):
            raise link.error(f"speaks version {protocol!r:.40} of the protocol, and this client version {PROTOCOL}.")
        if not _describes_a_policy(served):
            raise link.error(f"describes its policy as {served!r:.300}, which `dreamavoid serve` never does.")
        self.samplers: tuple[str, ...] = tuple(served["samplers"])
        self.replan: int | None = served["replan"] if replan is None else replan
        self.frames, self.default_replan = served["frames"], served["default_replan"]
        self.metadata, self.close = link.metadata, link.close
        self._link, self._inputs = link, inputs
        self._step: int | None = None

    def reset(self) -> None:
        self._step = 0  # The next request carries it.

    def prior(self, observation: Any, own_noise: NoiseStream) -> Prior:
        inputs = list(map(self._inputs, observation)) if self.frames > 1 else self._inputs(observation)
        return _ServedPrior(self._link, partial(self._ask, observation=inputs, seed=own_noise.integer()))

    def _ask(self, **request: Any) -> Any:
        if request.get("sampler", "ode") not in self.samplers:
            request["sampler"] = "ode"  # As any other prior does, when asked for a sampler that it lacks.
        reply = self._link.ask(pack({OURS: {**request, "step": self._step}}, keep_tuples=True))
        self._step = None
        return reply


def _describes_a_policy(served: Any) -> bool:
    match served:
        case {"samplers": [*names], "frames": int(frames), "replan": int() | None, "default_replan": int() | None}:
            return all(isinstance(name, str) for name in names) and 1 <= frames <= MAX_FRAMES
    return False


class _ServedPrior(Prior):
    """Nothing is sent until the decision knows what it needs, so it takes one request either way."""

    def __init__(self, link: WebsocketLink, ask: Callable[..., Any]) -> None:
        self._link, self._ask = link, ask
        self._own: np.ndarray | None = None

    @property
    def base(self) -> np.ndarray:
        # Before Python 3.12 a cached_property has one lock for all instances, which a server in this process needs.
        self._base()
        return super().base

    def _base(self) -> np.ndarray:
        if self._own is None:
            self._own = self._link.numbers(self._ask(kind="base"), "actions", ndim=2)
        return self._own

    def draw(self, count: int, noise: NoiseStream, sampler: str, level: float, with_base: bool) -> np.ndarray:
        options = {"sampler": sampler, "noise_level": level, "with_base": with_base, "candidate_seed": noise.integer()}
        return self._link.numbers(self._ask(kind="candidates", count=count, **options), "candidates", 3, count)
