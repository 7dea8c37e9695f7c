"""Telling HDF5 layouts apart."""

from pathlib import Path

import h5py

from dreamavoid_gym.data.readers.aloha import read_aloha
from dreamavoid_gym.data.readers.damage import DatasetError
from dreamavoid_gym.data.readers.findings import Findings
from dreamavoid_gym.data.readers.robomimic import read_robomimic
from dreamavoid_gym.data.readers.robotwin import read_robotwin


def read_hdf5(path: Path, index: int, found: Findings) -> None:
    with h5py.File(path) as file:
        if "joint_action" in file:
            read_robotwin(file, path, index, found)
        elif "observations" in file:
            read_aloha(file, path, index, found)
        elif isinstance(file.get("data"), h5py.Group):
            read_robomimic(file["data"], path, found)
        else:
            raise DatasetError(
                f"{path}: holds {list(file)}, but no observations (ALOHA), data (LIBERO, robomimic) "
                "or joint_action (RoboTwin)."
            )
