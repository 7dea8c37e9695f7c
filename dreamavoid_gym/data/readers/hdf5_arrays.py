"""Values and images out of HDF5 arrays, however they are stored."""

import math
from collections.abc import Iterator
from itertools import groupby
from pathlib import Path
from typing import Any

import h5py
import numpy as np

from dreamavoid_gym.data.limits import MOST_PIXELS, check_size
from dreamavoid_gym.data.readers.damage import DatasetError, blaming
from dreamavoid_gym.data.readers.stills import decode_image, open_image

_VERDICTS = {"true": True, "1": True, "1.0": True, "false": False, "0": False, "0.0": False}
_BLOCK_BYTES, _MOST_BLOCK_BYTES = 2**18, 2**28


def array_of(group: h5py.Group, key: str) -> h5py.Dataset:
    """Refuse an array whose values lie outside the file's folder: an export would pass them on."""
    array = group[key]
    if array.external or array.is_virtual or array.id.fileno != group.id.fileno:
        own = Path(group.file.filename).resolve()
        sources = [source.file_name for source in array.virtual_sources()] if array.is_virtual else []
        paths = [Path(array.file.filename), *(own.parent / name for name in sources)]
        if array.external or not all(path.resolve().is_relative_to(own.parent) for path in paths):
            raise ValueError(f"{key} is kept in another file, which is not HDF5 or not in this one's folder")
    return array


def values_of(group: h5py.Group, key: str) -> Any:
    array = array_of(group, key)
    check_size(key, (*array.shape, -(-array.dtype.itemsize // 8)))  # Fixed-width text may claim any width.
    return array[()]


def stated(group: h5py.Group, *keys: str) -> Any:
    """Return the first of `keys` that is an attribute or an array of `group`: its last value, with text decoded."""
    attributes = group.attrs
    for key in keys:
        if key in attributes or (key in group and isinstance(group[key], h5py.Dataset)):
            [value] = np.ravel(attributes[key] if key in attributes else values_of(group, key))[-1:].tolist()
            return value.decode() if isinstance(value, bytes) else value
    return None


def stated_success(group: h5py.Group, where: str) -> bool | None:
    if (value := stated(group, "success", "is_success")) is None:
        return None
    if (verdict := _VERDICTS.get(str(value).strip().lower())) is None:
        raise DatasetError(f"{where}: its success is {value!r:.80}, which is neither true nor false.")
    return verdict


def is_encoded(images: h5py.Dataset) -> bool:
    return images.ndim <= 2


def image_size(images: h5py.Dataset, where: str) -> tuple[int, int]:
    with blaming(where):
        check_size("an image", (*images.shape[1:], images.dtype.itemsize), 3 * MOST_PIXELS)
        if is_encoded(images):
            return open_image(bytes(images[0])).size[::-1]
    if images.ndim != 4 or 3 not in images.shape[1::2] or images.dtype != np.uint8:
        raise DatasetError(f"{where}: is {images.dtype} {images.shape}, not uint8 RGB. --cameras can leave it out.")
    return images.shape[1:3] if images.shape[3] == 3 else images.shape[2:]


def rows_of(array: h5py.Dataset, steps: np.ndarray) -> Iterator[Any]:
    """Yield the rows at the rising `steps`, read in blocks: a compressed chunk of many rows is then unpacked once."""
    row_bytes = math.prod(array.shape[1:]) * array.dtype.itemsize if array.dtype.kind != "O" else _BLOCK_BYTES // 16
    chunk = min(array.chunks[0], _MOST_BLOCK_BYTES // row_bytes) if array.chunks else 1
    block = chunk * max(_BLOCK_BYTES // (chunk * row_bytes), 1)
    for _, together in groupby(steps.tolist(), lambda step: step // block):
        wanted = list(together)
        rows = array[wanted[0] : wanted[-1] + 1]
        yield from (rows[step - wanted[0]] for step in wanted)


def pixels(stored: np.ndarray | bytes, swapped: bool) -> np.ndarray:
    """Return a row's image, with red and blue exchanged if it is `swapped`."""
    if isinstance(stored, bytes) or stored.ndim == 1:  # A JPEG or PNG marks its own end, so padding does not matter.
        return decode_image(bytes(stored), swapped)
    image = stored if stored.shape[2] == 3 else stored.transpose(1, 2, 0)
    return image[..., ::-1] if swapped else image
