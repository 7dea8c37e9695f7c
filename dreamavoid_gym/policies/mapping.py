"""From an environment's keys to a policy's: automatic where that is unambiguous, and otherwise an error."""

import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from dreamavoid_gym.errors import MismatchError
from dreamavoid_gym.observation import Key, Leaves, as_rgb, find_state, split_key
from dreamavoid_gym.policies.camera_names import match_cameras

INSTRUCTION = "instruction"  # In `keys`, names where the environment keeps its text.
NOTHING = "none"  # In `keys`, leaves an optional camera out.


@dataclass(frozen=True)
class Mapped:
    cameras: dict[str, np.ndarray]  # RGB uint8, (height, width, 3), under the policy's keys and in its order.
    states: dict[str, np.ndarray]  # float32 vectors.
    instruction: str


class ObservationMap:
    """`cameras` and `states` (with their sizes, if known) are the policy's keys. `optional` cameras may be absent.

    `keys` maps any of them to an environment's key, or the end of one. For a state that may be `a,b` or `a[0:6]`.
    If cameras are `dispensable`, `keys` may leave out any of them. `instruction` replaces the observation's own.
    """

    def __init__(
        self,
        cameras: Sequence[str],
        states: Mapping[str, int | None],
        keys: Mapping[str, str] | None = None,
        instruction: str | None = None,
        *,
        optional: Collection[str] = (),
        dispensable: bool = False,
        needs_instruction: bool = True,
    ) -> None:
        self._cameras, self._states, self._optional = list(cameras), dict(states), optional
        self._instruction, self._needs_instruction = instruction, needs_instruction
        own = {split_key(key): key for key in (*cameras, *states, INSTRUCTION)}
        self._keys = {}
        for given, source in (keys or {}).items():
            if (key := _named(given, own)) is None:
                raise MismatchError(f"keys names {given!r}, but the policy's inputs are {list(own.values())}.")
            self._keys[own[key]] = str(source)
        if dispensable:
            self._optional = [*optional, *(key for key, source in self._keys.items() if source == NOTHING)]
        self._pairs: dict[tuple[Key, ...], dict[str, Key]] = {}

    def __call__(self, raw: Any) -> Mapped:
        seen = Leaves.of(raw)
        if (names := tuple(seen.images)) not in self._pairs:
            self._pairs = {names: self._pair_cameras(seen)}
        cameras = {key: as_rgb(seen.images[source], ".".join(source)) for key, source in self._pairs[names].items()}
        return Mapped(cameras, {key: self._state(key, seen) for key in self._states}, self._text(seen))

    def _pair_cameras(self, seen: Leaves) -> dict[str, Key]:
        given = {key: self._keys[key] for key in self._cameras if key in self._keys}
        pairs = {key: self._find(name, seen.images, seen) for key, name in given.items() if name != NOTHING}
        spare = {".".join(key): key for key in seen.images if key not in pairs.values()}
        open_keys = [key for key in self._cameras if key not in given]
        pairs |= {key: spare.pop(name) for key, name in match_cameras(open_keys, list(spare)).items()}
        # An optional camera is left out only if no spare one could have been meant for it.
        missing = [
            key
            for key in self._cameras
            if key not in pairs and (key not in self._optional or (spare and key not in given))
        ]
        if missing or (self._cameras and not pairs):
            raise self._error(f"Cannot tell which camera feeds {missing or self._cameras}", seen)
        return {key: pairs[key] for key in self._cameras if key in pairs}

    def _state(self, key: str, seen: Leaves) -> np.ndarray:
        if key in self._keys:
            vector = np.concatenate([self._slice(part.strip(), seen) for part in self._keys[key].split(",")])
        elif found := _named(key, seen.vectors) or (len(self._states) > 1 and _named(split_key(key)[-1], seen.vectors)):
            vector = seen.vectors[found]
        elif len(self._states) == 1:
            try:
                vector = find_state(seen.vectors)
            except MismatchError:
                raise self._error(f"Cannot tell which numbers feed {key!r}", seen) from None
        else:
            raise self._error(f"Cannot tell which numbers feed {key!r}", seen)
        if self._states[key] not in (None, len(vector)) or not len(vector):
            raise self._error(f"{key!r} would get {len(vector)} numbers", seen)
        return vector.astype(np.float32)

    def _slice(self, source: str, seen: Leaves) -> np.ndarray:
        if match := re.fullmatch(r"(.+)\[(\d*):(\d*)\]", source):
            return self._slice(match[1], seen)[int(match[2] or 0) : int(match[3]) if match[3] else None]
        return seen.vectors[self._find(source, seen.vectors, seen)]

    def _text(self, seen: Leaves) -> str:
        if self._instruction is not None:
            return self._instruction
        if INSTRUCTION in self._keys:
            return seen.texts[self._find(self._keys[INSTRUCTION], seen.texts, seen)]
        if self._needs_instruction and not seen.instruction:
            raise self._error("The policy needs an instruction: put one under 'prompt', or pass instruction=", seen)
        return seen.instruction

    def _find(self, name: str, among: Collection[Key], seen: Leaves) -> Key:
        if (key := _named(name, among)) is None:
            raise self._error(f"keys names {name!r}, which is not one such part of the observation", seen)
        return key

    def _error(self, problem: str, seen: Leaves) -> MismatchError:
        vectors = {".".join(key): len(vector) for key, vector in seen.vectors.items()}
        return MismatchError(
            f"{problem}.\nThe policy takes the cameras {self._cameras} and the states {self._states}.\n"
            f"The observation has the cameras {['.'.join(key) for key in seen.images]}, the vectors {vectors} "
            f"and the texts {['.'.join(key) for key in seen.texts]}.\n"
            "Pair them with keys={POLICY_KEY: ENV_KEY}, or SPEC?keys.POLICY_KEY=ENV_KEY on the command line. "
            f"A state may be 'a,b' or 'a[0:6]', and an optional camera {NOTHING!r}."
        )


def _named(name: str, keys: Collection[Key]) -> Key | None:
    """Return the key that is `name`, or else the only one that ends in it."""
    path = split_key(name)
    ending = [path] if path in keys else [key for key in keys if key[-len(path) :] == path]
    return ending[0] if len(ending) == 1 else None
