"""`tcp://`: the policy behind Isaac-GR00T N1.6's own server."""

from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

import numpy as np

from dreamavoid_gym.policies.groot_format import DEFAULT_REPLAN, GrootFormat
from dreamavoid_gym.proposer.prior import Prior
from dreamavoid_gym.randomness import NoiseStream
from dreamavoid_gym.serving.groot_link import GrootLink
from dreamavoid_gym.transport.link import MAX_FRAMES, REPLY_SECONDS


def connect(
    url: str,
    *,
    replan: int | None = None,
    timeout: float = REPLY_SECONDS,
    instruction: str | None = None,
    keys: Mapping[str, str] | None = None,
) -> "GrootServerPolicy":
    link = GrootLink(url, timeout)
    modalities = link.modalities
    if not (isinstance(modalities, dict) and modalities and all(map(_is_modality, modalities.values()))):
        raise link.error(f"gave no modality config, so its inputs are unknown. It sent {modalities!r:.300}")
    if modalities.get("language", {}).get("modality_keys") == []:
        raise link.error("gave no modality config for its instruction.")
    return GrootServerPolicy(link, GrootFormat(modalities, keys, instruction), replan)


def _is_modality(config: Any) -> bool:
    names, deltas = (isinstance(config, dict) and config.get(key) for key in ("modality_keys", "delta_indices"))
    if not (isinstance(names, list) and isinstance(deltas, list) and (deltas or not names)):
        return False
    return all(type(name) is str for name in names) and all(type(at) is int and at > -MAX_FRAMES for at in deltas)


class GrootServerPolicy:
    """The server takes no seed or noise level. It does take a batch, each row of which starts from fresh noise."""

    samplers: tuple[str, ...] = ("ode",)
    default_replan = DEFAULT_REPLAN

    def __init__(self, link: GrootLink, layout: GrootFormat, replan: int | None) -> None:
        self._link, self._format, self.close = link, layout, link.close
        self.replan, self.frames = replan, layout.frames

    def reset(self) -> None:
        self._link.call("reset", options=None)

    def prior(self, observation: Any, own_noise: NoiseStream) -> Prior:
        return _BatchPrior(partial(self._sample, self._format.observation(observation)))

    def _sample(self, single: dict[str, dict[str, Any]], count: int) -> np.ndarray:
        nested, flat = _nested(single, count), self._link.takes_flat_keys
        # Under --use-sim-policy-wrapper the keys are flat. Only a reply tells, and each kind ignores the other's.
        batch = ({} if flat else nested) | ({} if flat is False else _flat(nested))
        reply = self._link.call("get_action", observation=batch, options=None)
        if not (isinstance(reply, list) and len(reply) == 2 and isinstance(reply[0], dict)):
            raise self._link.error("did not answer with [action, info], as GR00T N1.6 does.")
        groups = {str(key).removeprefix("action."): self._link.numbers(reply[0], key, 3, count) for key in reply[0]}
        if len({group.shape[1] for group in groups.values()}) > 1:
            raise self._link.error("sent action groups of different horizons.")
        self._link.takes_flat_keys = groups.keys() != reply[0].keys()
        return self._format.chunks(groups)


class _BatchPrior(Prior):
    def __init__(self, sample: Callable[[int], np.ndarray]) -> None:
        self._sample = sample
        self._own: np.ndarray | None = None

    def _base(self) -> np.ndarray:
        if self._own is None:
            self._own = self._sample(1)[0]
        return self._own

    def draw(self, count: int, noise: NoiseStream, sampler: str, level: float, with_base: bool) -> np.ndarray:
        chunks = self._sample(count)
        if with_base and self._own is None:
            self._own = chunks[0].copy()  # The base chunk is just one more independent sample.
        elif with_base:
            chunks[0] = self._own
        return chunks


def _nested(single: dict[str, dict[str, Any]], count: int) -> dict[str, Any]:
    batch = {
        kind: {name: np.broadcast_to(row, (count, *row.shape[1:])) for name, row in single[kind].items()}
        for kind in ("video", "state")
    }
    return batch | {"language": {name: rows * count for name, rows in single["language"].items()}}


def _flat(nested: dict[str, Any]) -> dict[str, Any]:
    arrays = {f"{kind}.{name}": rows for kind in ("video", "state") for name, rows in nested[kind].items()}
    return arrays | {name: [texts[0] for texts in rows] for name, rows in nested["language"].items()}
