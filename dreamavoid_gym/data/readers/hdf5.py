"""An episode in an HDF5 file, wherever its layout keeps the arrays."""

import io
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import h5py
import numpy as np
from PIL import Image

from dreamavoid_gym.data.readers.damage import DatasetError, blaming
from dreamavoid_gym.data.readers.findings import Findings
from dreamavoid_gym.data.readers.recording import Images, Recording

_VERDICTS = {"true": True, "1": True, "1.0": True, "false": False, "0": False, "0.0": False}


@dataclass(frozen=True)
class View:
    key: str
    steps: tuple[int, int, int] = (1, 1, 1)  # -1 reverses the rows, the columns or the colours.


@dataclass(frozen=True, kw_only=True)
class Hdf5Recording(Recording):
    state_keys: tuple[str, ...]
    action_key: str
    views: dict[str, View]
    acts_a_row_later: bool = False  # The action taken at row t is stored in row t + 1. The last one is repeated.

    def _states(self) -> np.ndarray:
        with h5py.File(self.path) as file:
            return np.hstack([file[key][()].reshape(self.length, -1) for key in self.state_keys])

    def _actions(self) -> np.ndarray:
        with h5py.File(self.path) as file:
            actions = file[self.action_key][()].reshape(self.length, -1)
        return np.vstack([actions[1:], actions[-1:]]) if self.acts_a_row_later else actions

    def _images(self, camera: str, steps: np.ndarray) -> Images:
        view = self.views[camera]
        turn = tuple(slice(None, None, step) for step in view.steps)
        with h5py.File(self.path) as file:
            stored = file[view.key]
            for step in steps:
                with blaming(f"{self.where}, camera {camera!r}, step {step}"):
                    image = _pixels(stored[step])
                yield image[turn]

    @classmethod
    def describe(
        cls,
        group: h5py.Group,
        path: Path,
        index: int,
        found: Findings,
        *,
        states: Sequence[str],
        action: str,
        views: Mapping[str, View],
        **facts: Any,
    ) -> "Hdf5Recording":
        """Return the episode in `group`, given its keys, once its arrays agree in length."""
        where, views = f"{path}, episode {index}", found.hints.chosen(views, f"{path}, episode {index}")
        keys = [action, *states, *(view.key for view in views.values())]
        if missing := [key for key in keys if key not in group]:
            raise DatasetError(f"{where}: has no {missing[0]}.")
        lengths = {key: len(group[key]) for key in keys}
        if len(set(lengths.values())) > 1 or not lengths[action]:
            raise DatasetError(f"{where}: its arrays must have one length above 0, but have {lengths}.")
        swap = -1 if found.hints.swap_colours else 1
        return cls(
            path=path,
            index=index,
            length=lengths[action],
            cameras={name: _size(group[view.key], f"{where}, camera {name!r}") for name, view in views.items()},
            state_dim=sum(group[key].size for key in states) // lengths[action],
            action_dim=group[action].size // lengths[action],
            robot=found.hints.robot,
            state_keys=tuple(group[key].name for key in states),
            action_key=group[action].name,
            views={
                name: View(group[view.key].name, (*view.steps[:2], view.steps[2] * swap))
                for name, view in views.items()
            },
            **facts,
        )


def stated(group: h5py.Group, *keys: str) -> Any:
    """Return the first of `keys` that is an attribute or an array of `group`: its last value, with text decoded."""
    for key in keys:
        if key in group.attrs or isinstance(group.get(key), h5py.Dataset):
            [value] = np.ravel(group.attrs[key] if key in group.attrs else group[key][()])[-1:].tolist()
            return value.decode() if isinstance(value, bytes) else value
    return None


def stated_success(group: h5py.Group, where: str) -> bool | None:
    if (value := stated(group, "success", "is_success")) is None:
        return None
    if (verdict := _VERDICTS.get(str(value).strip().lower())) is None:
        raise DatasetError(f"{where}: its success is {value!r}, which is neither true nor false.")
    return verdict


def is_encoded(images: h5py.Dataset) -> bool:
    return images.ndim <= 2


def _size(images: h5py.Dataset, where: str) -> tuple[int, int]:
    with blaming(where):
        shape = _pixels(images[0]).shape
    if len(shape) != 3 or shape[2] != 3 or not (is_encoded(images) or images.dtype == np.uint8):
        raise DatasetError(f"{where}: is {images.dtype} {images.shape}, not uint8 RGB. --cameras can leave it out.")
    return shape[0], shape[1]


def _pixels(stored: np.ndarray | bytes) -> np.ndarray:
    if np.ndim(stored) <= 1:  # A JPEG or PNG marks its own end, so padding and `compress_len` do not matter.
        return np.asarray(Image.open(io.BytesIO(bytes(stored))).convert("RGB"))
    image = np.asarray(stored)
    return image.transpose(1, 2, 0) if image.ndim == 3 and image.shape[0] == 3 != image.shape[2] else image
