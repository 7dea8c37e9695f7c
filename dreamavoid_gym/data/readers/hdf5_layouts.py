"""Telling HDF5 layouts apart."""

import re
from pathlib import Path

import h5py

from dreamavoid_gym.data.readers.aloha import read_aloha
from dreamavoid_gym.data.readers.findings import DatasetError, Findings, blaming
from dreamavoid_gym.data.readers.robomimic import read_robomimic
from dreamavoid_gym.data.readers.robotwin import read_robotwin


def read_hdf5(path: Path, position: int, found: Findings) -> None:
    number = re.fullmatch(r"episode[_-]?(\d+)", path.stem, re.IGNORECASE)
    index = int(number[1]) if number else position
    with blaming(f"{path}, episode {index}" if number else path), h5py.File(path) as file:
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
