"""Parquet and video files that take episode after episode."""

import io
import json
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from PIL import Image

from dreamavoid_gym.h264 import H264Writer

_IMAGE = pa.struct([("bytes", pa.binary()), ("path", pa.string())])


def png(image: np.ndarray) -> bytes:
    file = io.BytesIO()
    Image.fromarray(image).save(file, "PNG", compress_level=3)
    return file.getvalue()


class VideoFile(H264Writer):
    def __init__(self, path: Path, fps: float) -> None:
        path.parent.mkdir(parents=True, exist_ok=True)
        self.path = path
        # A key frame every second frame, as LeRobot has, keeps its random access quick.
        super().__init__(path, fps, crf=18, g="2", bf="0")


class TableFile:
    def __init__(self, path: Path, features: dict[str, dict[str, Any]]) -> None:
        path.parent.mkdir(parents=True, exist_ok=True)
        stored = {key: feature for key, feature in features.items() if feature["dtype"] != "video"}
        # Without this, the `datasets` library of older LeRobot releases would not decode the images.
        images = {key: {"_type": "Image"} for key, feature in stored.items() if feature["dtype"] == "image"}
        metadata = {"huggingface": json.dumps({"info": {"features": images}})}
        self.path, self._schema = path, pa.schema({key: _type(feature) for key, feature in stored.items()}, metadata)
        self._writer = pq.ParquetWriter(path, self._schema)

    def add(self, columns: dict[str, Any]) -> None:
        arrays = [_array(columns[field.name], field.type) for field in self._schema]
        self._writer.write_table(pa.Table.from_arrays(arrays, schema=self._schema))

    def close(self) -> None:
        self._writer.close()


def _type(feature: dict[str, Any]) -> pa.DataType:
    if feature["dtype"] == "image":
        return _IMAGE
    [width], number = feature["shape"], pa.from_numpy_dtype(np.dtype(feature["dtype"]))
    return number if width == 1 else pa.list_(number, width)


def _array(values: Any, kind: pa.DataType) -> pa.Array:
    if kind == _IMAGE:
        return pa.array([{"bytes": content} for content in values], kind)
    flat = pa.array(values.ravel())
    return pa.FixedSizeListArray.from_arrays(flat, kind.list_size) if pa.types.is_fixed_size_list(kind) else flat
