"""The one typed form of an observation, and the one way its images reach a network."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import interpolate

from dreamavoid_gym.errors import MismatchError

STATE_KEYS = ("state", "agent_pos", "proprio", "qpos", "robot0_proprio-state")
INSTRUCTION_KEYS = ("prompt", "instruction", "task", "task_description")

Key = tuple[str, ...]


@dataclass(frozen=True)
class Observation:
    cameras: dict[str, np.ndarray]  # RGB uint8, (height, width, 3).
    state: np.ndarray  # float32, (state_dim,).
    instruction: str = ""


def to_numpy(value: Any) -> np.ndarray:
    if isinstance(value, Tensor):
        value = value.detach().cpu()
        return (value.float() if value.dtype == torch.bfloat16 else value).numpy()
    return np.asarray(value)


@dataclass(frozen=True)
class Leaves:
    """What an array, or nested dicts and tuples of arrays, tensors and text, holds. A batch of one is unwrapped."""

    images: dict[Key, np.ndarray]
    vectors: dict[Key, np.ndarray]
    texts: dict[Key, str]

    @classmethod
    def of(cls, raw: Any) -> "Leaves":
        found = cls({}, {}, {})
        for key, value in _leaves(raw, ()):
            array = to_numpy(value)
            while (array.ndim in (2, 4, 5) and len(array) == 1) or array.shape[:2] == (1, 1):
                array = array[0]
            if array.dtype.kind == "U" and array.size == 1:
                found.texts[key] = array.item()
            elif array.ndim == 3 and 3 in (array.shape[0], array.shape[2]):
                found.images[key or ("image",)] = array
            elif array.ndim <= 1 and array.dtype.kind in "fiub":
                found.vectors[key] = array.reshape(-1)
        return found

    @property
    def instruction(self) -> str:
        return next((text for key, text in self.texts.items() if key and key[-1] in INSTRUCTION_KEYS and text), "")


def split_key(key: Any) -> Key:
    return tuple(re.split(r"[./]", str(key)))


def read_observation(raw: Any) -> Observation:
    """Convert an environment's observation. An image is named by the last part of its key, if that is unique."""
    seen = Leaves.of(raw)
    short = [key[-1] for key in seen.images]
    named = {key[-1] if short.count(key[-1]) == 1 else ".".join(key): image for key, image in seen.images.items()}
    cameras = {name: as_rgb(image, name) for name, image in named.items()}
    return Observation(cameras, find_state(seen.vectors), seen.instruction)


def stack_views(clips: Sequence[np.ndarray], size: int) -> Tensor:
    """Turn one (frames, height, width, 3) clip per camera into uint8 (frames, cameras, size, size, 3)."""
    views = [torch.tensor(np.ascontiguousarray(clip)) for clip in clips]
    for index, view in enumerate(views):
        if view.shape[1:3] != (size, size):
            resized = interpolate(view.permute(0, 3, 1, 2), (size, size), mode="bilinear", antialias=True)
            views[index] = resized.permute(0, 2, 3, 1)
    return torch.stack(views, dim=1)


def _leaves(value: Any, path: Key) -> Iterator[tuple[Key, Any]]:
    if isinstance(value, Mapping):
        for key in sorted(value, key=str):
            yield from _leaves(value[key], (*path, *split_key(key)))
    elif isinstance(value, tuple) and not all(map(np.isscalar, value)):
        yield from _leaves(dict(enumerate(value)), path)
    else:
        yield path, value


def find_state(vectors: dict[Key, np.ndarray]) -> np.ndarray:
    """Return what lies under the shallowest of `STATE_KEYS`, or the only vector.

    Joining every number instead could hand the models an object's true pose.
    """
    if any(key[:1] == ("state",) for key in vectors):
        vectors = {key: vector for key, vector in vectors.items() if key[0] == "state"}
    roots = {key[: depth + 1] for key in vectors for depth, part in enumerate(key) if part in STATE_KEYS}
    choices = [root for root in roots if len(root) == min(map(len, roots))] if roots else list(vectors)
    if len(choices) > 1:
        raise MismatchError(
            f"Any of {sorted('.'.join(key) for key in choices)} could be the robot's state. "
            'Put its proprioception, and nothing else, under the top-level key "state".'
        )
    parts = [vector for key, vector in vectors.items() if key[: len(choices[0])] == choices[0]]
    return np.concatenate([np.empty(0), *parts]).astype(np.float32)


def as_rgb(image: np.ndarray, name: str) -> np.ndarray:
    image = image if image.shape[2] == 3 else image.transpose(1, 2, 0)
    if image.dtype == np.uint8:
        return image
    if not (image.dtype.kind == "f" and image.min() >= 0 and image.max() <= 1):
        raise MismatchError(
            f"Camera {name!r} must be uint8, or floats from 0 to 1; "
            f"it is {image.dtype} from {image.min()} to {image.max()}."
        )
    return np.rint(image * 255).astype(np.uint8)
