"""Isaac-GR00T's nested observations and grouped actions. It needs no library, so the tcp:// client shares it."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from dreamavoid_gym.errors import MismatchError
from dreamavoid_gym.observation import Leaves, split_key
from dreamavoid_gym.policies.mapping import INSTRUCTION, ObservationMap

DEFAULT_REPLAN = 8  # As in GR00T's own rollouts.
_MODALITIES = ("video", "state", "action", "language")
_COARSE_ACTION = "annotation.human.coarse_action"  # What GR00T's sim wrapper reads in place of "task".


class GrootFormat:
    """`modalities` is what `get_modality_config` returns, as GR00T's objects or as dicts.

    For `keys`, the policy's inputs are named `video.NAME` and `state.NAME`.
    """

    def __init__(
        self,
        modalities: Mapping[str, Any],
        keys: Mapping[str, str] | None = None,
        instruction: str | None = None,
        state_sizes: Mapping[str, int] | None = None,
    ) -> None:
        if missing := [name for name in _MODALITIES if name not in modalities]:
            raise MismatchError(f"This GR00T policy's modality config lacks {missing}; it has {list(modalities)}.")
        configs = {name: each if isinstance(each, Mapping) else vars(each) for name, each in modalities.items()}
        self._names = {name: list(configs[name]["modality_keys"]) for name in _MODALITIES}
        self._deltas = {name: list(configs[name]["delta_indices"]) for name in ("video", "state")}
        self._seen_at = {*self._deltas["video"], *self._deltas["state"], 0}
        if max(self._seen_at) > 0:
            raise MismatchError(f"The delta_indices {self._deltas} ask for observations from the future.")
        self.frames = 1 - min(self._seen_at)
        self.horizon = len(configs["action"]["delta_indices"])

        cameras = [f"video.{name}" for name in self._names["video"]]
        states = {f"state.{name}": (state_sizes or {}).get(name) for name in self._names["state"]}
        self._map = ObservationMap(cameras, states, keys, instruction)
        language = self._names["language"][0]
        self._maps_by_text = {
            split_key(text): ObservationMap(cameras, states, {INSTRUCTION: text, **(keys or {})}, instruction)
            for text in ([_COARSE_ACTION, language] if language == "task" else [language])
        }

    def observation(self, raw: Any) -> dict[str, dict[str, Any]]:
        """Return a batch of one for `get_action`. If `frames` is above 1, `raw` is a list of them, oldest first."""
        history = [raw] if self.frames == 1 else raw
        if not isinstance(history, list | tuple) or len(history) != self.frames:
            raise MismatchError(f"This GR00T policy takes a list of the last {self.frames} observations.")
        texts = {key[1:] if key[:1] == ("language",) else key for key in Leaves.of(history[-1]).texts}
        mapping = next((each for text, each in self._maps_by_text.items() if text in texts), self._map)
        seen = {delta: mapping(history[delta - 1]) for delta in self._seen_at}
        parts = {delta: mapped.cameras | mapped.states for delta, mapped in seen.items()}
        nested: dict[str, dict[str, Any]] = {
            kind: {name: np.stack([parts[at][f"{kind}.{name}"] for at in deltas])[None] for name in self._names[kind]}
            for kind, deltas in self._deltas.items()
        }
        return nested | {"language": {name: [[seen[0].instruction]] for name in self._names["language"]}}

    def chunks(self, groups: Mapping[str, np.ndarray]) -> np.ndarray:
        """Join (N, horizon, size) groups, in the modality config's order, into (N, horizon, action_dim)."""
        if any(name not in groups for name in self._names["action"]):
            raise MismatchError(f"Expected the action groups {self._names['action']}, but got {list(groups)}.")
        return np.concatenate([groups[name] for name in self._names["action"]], axis=-1).astype(np.float32)
