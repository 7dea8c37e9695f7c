"""The input for a server of openpi's protocol, which does not tell its keys."""

import re
from collections.abc import Collection, Mapping
from typing import Any

from dreamavoid_gym.errors import DreamAvoidError
from dreamavoid_gym.methods import check_name
from dreamavoid_gym.observation import Key, Leaves, split_key
from dreamavoid_gym.policies.mapping import INSTRUCTION, ObservationMap

PROMPT = "prompt"


class OpenpiInputs:
    """Passes the observation through or, given `keys`, builds exactly those and the prompt.

    In a server's key a dot nests (`images.cam_high`), while a slash (`observation/image`) or `\\.` does not.
    """

    def __init__(self, keys: Mapping[str, str] | None, instruction: str | None, layout: str | None) -> None:
        self._keys = {INSTRUCTION if key == PROMPT else key: source for key, source in (keys or {}).items()}
        self._instruction = instruction
        self._map: ObservationMap | None = None
        self._channels_first = check_name("layout", layout or "hwc", ("hwc", "chw")) == "chw"
        self._paths = {key: re.split(r"(?<!\\)\.", key) for key in self._keys if key != INSTRUCTION}
        if (layout or self._keys) and not self._paths:
            raise DreamAvoidError("Name every camera and state that the server takes, as keys.SERVER_KEY=ENV_KEY.")
        if clashes := [key for key in self._paths if any(other.startswith(f"{key}.") for other in self._paths)]:
            raise DreamAvoidError(f"keys gives {clashes} both a value and keys inside it.")

    def __call__(self, raw: Any) -> Any:
        if self._paths:
            return self._built(raw)
        if self._instruction is None:
            return raw
        if not isinstance(raw, Mapping):
            raise DreamAvoidError("This observation is not a dict, so an instruction can only be added with keys.")
        return {**raw, PROMPT: self._instruction}

    def _built(self, raw: Any) -> dict[str, Any]:
        mapped = self._map_for(raw)(raw)
        images = {key: rgb.transpose(2, 0, 1) if self._channels_first else rgb for key, rgb in mapped.cameras.items()}
        inputs: dict[str, Any] = {PROMPT: mapped.instruction} if mapped.instruction else {}
        for key, value in (images | mapped.states).items():
            *parents, last = (part.replace("\\.", ".") for part in self._paths[key])
            node = inputs
            for parent in parents:
                node = node.setdefault(parent, {})
            node[last] = value
        return inputs

    def _map_for(self, raw: Any) -> ObservationMap:
        """Only an observation can tell which of the server's keys are cameras."""
        if self._map is None:
            images = Leaves.of(raw).images
            cameras = [key for key in self._paths if _ends_any(self._keys[key], images)]
            states = {key: None for key in self._paths if key not in cameras}
            self._map = ObservationMap(cameras, states, self._keys, self._instruction, needs_instruction=False)
        return self._map


def _ends_any(name: str, keys: Collection[Key]) -> bool:
    path = split_key(name)
    return any(key[-len(path) :] == path for key in keys)
