"""The columns of an export."""

import re
from typing import Any

import numpy as np

from dreamavoid_gym.data.dataset import Dataset, DatasetError, Recording
from dreamavoid_gym.data.readers.lerobot_meta import FRESH_COLUMN
from dreamavoid_gym.h264 import pixel_format

Features = dict[str, dict[str, Any]]

_COUNTERS = ("frame_index", "episode_index", "index", "task_index")


def camera_key(name: str) -> str:
    if re.search(r"[/\\\0]", name):
        raise DatasetError(f"The camera {name!r} cannot be exported: LeRobot makes a folder of its name.")
    return f"observation.images.{name}"


def features_of(dataset: Dataset, lossless: bool) -> Features:
    features = {
        "observation.state": _feature("float32", dataset.state_dim, dataset[0].state_names),
        "action": _feature("float32", dataset.action_dim, dataset[0].action_names),
    }
    for name, size in dataset.cameras.items():
        image = {"dtype": "image", "shape": [*size, 3], "names": ["height", "width", "channels"]}
        video = {"height": size[0], "width": size[1], "channels": 3, "fps": rate_of(dataset), "codec": "h264"}
        video |= {"pix_fmt": pixel_format(*size), "is_depth_map": False}
        info = {f"video.{key}": value for key, value in video.items()} | {"has_audio": False}
        features[camera_key(name)] = image if lossless else image | {"dtype": "video", "info": info}
    if all(recording.success is not None for recording in dataset):  # A column cannot say "unknown"; meta/ can.
        features["next.success"] = _feature("bool")
    if any(len(recording.frame_steps) < recording.length for recording in dataset):
        features[FRESH_COLUMN] = _feature("bool")
    features |= {"timestamp": _feature("float32")} | {key: _feature("int64") for key in _COUNTERS}
    return {key: feature for key, feature in features.items() if feature["shape"] != [0]}


def rate_of(dataset: Dataset) -> float:
    return int(dataset.fps) if dataset.fps == int(dataset.fps) else dataset.fps  # LeRobot expects an int.


def numbers_of(recording: Recording, episode: int, first_row: int, task: int) -> dict[str, np.ndarray]:
    steps = np.arange(recording.length)
    return {
        "observation.state": recording.states(),
        "action": recording.actions(),
        "next.success": (steps == steps[-1]) & bool(recording.success),
        FRESH_COLUMN: np.isin(steps, recording.frame_steps),
        "timestamp": (steps / recording.fps).astype(np.float32),
        "frame_index": steps,
        "episode_index": np.full_like(steps, episode),
        "index": first_row + steps,
        "task_index": np.full_like(steps, task),
    }


def _feature(dtype: str, width: int = 1, names: tuple[str, ...] | None = None) -> dict[str, Any]:
    return {"dtype": dtype, "shape": [width], "names": names}
