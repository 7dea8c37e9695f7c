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

STATE_KEYS = ("state", "agent_pos", "proprio", "qpos")
INSTRUCTION_KEYS = ("prompt", "instruction", "task")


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


def read_observation(raw: Any) -> Observation:
    """Convert an array or a nested dict of arrays, tensors and text.

    An image is named by the last part of its key, if that is unique. The state is whatever lies under the first of
    `STATE_KEYS` that is present; failing that, all other numbers in key order.
    """
    images: dict[tuple[str, ...], np.ndarray] = {}
    vectors: dict[tuple[str, ...], np.ndarray] = {}
    instruction = ""
    for path, value in _leaves(raw, ()):
        name = path[-1] if path else "image"
        if isinstance(value, str):
            instruction = value if name in INSTRUCTION_KEYS else instruction
            continue
        array = to_numpy(value)
        if array.ndim == 3 and 3 in (array.shape[0], array.shape[2]):
            images[path or (name,)] = _rgb(array, name)
        elif array.ndim <= 1 and array.dtype.kind in "fiub":
            vectors[path] = array.reshape(-1)
    short = [path[-1] for path in images]
    cameras = {path[-1] if short.count(path[-1]) == 1 else ".".join(path): image for path, image in images.items()}
    key = next((key for key in STATE_KEYS if any(key in path for path in vectors)), None)
    parts = [vector for path, vector in vectors.items() if key is None or key in path]
    return Observation(cameras, np.concatenate([np.empty(0), *parts]).astype(np.float32), instruction)


def stack_views(clips: Sequence[np.ndarray], size: int) -> Tensor:
    """Turn one (frames, height, width, 3) clip per camera into uint8 (frames, cameras, size, size, 3)."""
    views = [torch.tensor(np.ascontiguousarray(clip)) for clip in clips]
    for index, view in enumerate(views):
        if view.shape[1:3] != (size, size):
            resized = interpolate(view.permute(0, 3, 1, 2), (size, size), mode="bilinear", antialias=True)
            views[index] = resized.permute(0, 2, 3, 1)
    return torch.stack(views, dim=1)


def _leaves(value: Any, path: tuple[str, ...]) -> Iterator[tuple[tuple[str, ...], Any]]:
    if isinstance(value, Mapping):
        for key in sorted(value, key=str):
            yield from _leaves(value[key], (*path, *re.split(r"[./]", str(key))))
    else:
        yield path, value


def _rgb(image: np.ndarray, name: str) -> np.ndarray:
    image = image if image.shape[2] == 3 else image.transpose(1, 2, 0)
    if image.dtype == np.uint8:
        return image
    if not (image.dtype.kind == "f" and image.min() >= 0 and image.max() <= 1):
        raise MismatchError(
            f"Camera {name!r} must be uint8, or floats from 0 to 1; "
            f"it is {image.dtype} from {image.min()} to {image.max()}."
        )
    return np.rint(image * 255).astype(np.uint8)
