"""An episode in an HDF5 file, wherever its layout keeps the arrays."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import h5py
import numpy as np

from dreamavoid_gym.data.readers.damage import DatasetError, blaming
from dreamavoid_gym.data.readers.findings import Findings
from dreamavoid_gym.data.readers.hdf5_arrays import array_of, image_size, pixels, rows_of
from dreamavoid_gym.data.readers.recording import Images, Recording


@dataclass(frozen=True)
class View:
    key: str
    swapped: bool = False  # Red and blue.
    turn: tuple[int, int] = (1, 1)  # -1 reverses the rows or the columns.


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
        view, where = self.views[camera], f"{self.where}, camera {camera!r}"
        with h5py.File(self.path) as file:
            rows = rows_of(file[view.key], steps)
            for step in steps.tolist():
                with blaming(f"{where}, step {step}"):
                    image = pixels(next(rows), view.swapped)
                yield image[:: view.turn[0], :: view.turn[1]]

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
        arrays = {key: array_of(group, key) for key in keys}
        lengths = {key: len(array) for key, array in arrays.items()}
        if len(set(lengths.values())) > 1 or not lengths[action]:
            raise DatasetError(f"{where}: its arrays must have one length above 0, but have {lengths}.")
        if odd := [key for key in (action, *states) if arrays[key].dtype.kind not in "biuf"]:
            raise DatasetError(f"{where}: its {odd[0]} is of type {arrays[odd[0]].dtype}, not real numbers.")
        return cls(
            path=path,
            index=index,
            length=lengths[action],
            cameras={name: image_size(arrays[view.key], f"{where}, camera {name!r}") for name, view in views.items()},
            state_dim=sum(math.prod(arrays[key].shape[1:]) for key in states),
            action_dim=math.prod(arrays[action].shape[1:]),
            robot=found.hints.robot,
            state_keys=tuple(arrays[key].name for key in states),
            action_key=arrays[action].name,
            views={
                name: View(arrays[view.key].name, view.swapped != found.hints.swap_colours, view.turn)
                for name, view in views.items()
            },
            **facts,
        )
