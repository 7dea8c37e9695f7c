"""A LeRobot folder's description of itself: its features, and where each episode lies."""

import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pyarrow.parquet as pq

from dreamavoid_gym.data.readers import INFO_FILE
from dreamavoid_gym.data.readers.damage import DatasetError, blaming
from dreamavoid_gym.data.readers.video import Clip

Entry = dict[str, Any]  # One episode's line in meta/.

FRESH_COLUMN = "fresh_image"  # Ours: false where an export repeats the image before, because none was recorded.
_PICTURES = ("video", "image")
_FIELD = re.compile(r"\{\w+(:0?\d?d)?\}")  # Python's other fields can ask for a billion digits.
_VERSIONS = ("v2.0", "v2.1", "v3.0")


class Meta:
    def __init__(self, root: Path) -> None:
        self.root = root
        with blaming(root / INFO_FILE):
            self.info = json.loads((root / INFO_FILE).read_bytes())
            self.version, self.fps = self.info["codebase_version"], float(self.info["fps"])
            self.features: dict[str, dict[str, Any]] = self.info["features"]
        storage = self.info.get("storage_format")
        if self.version not in _VERSIONS or storage not in (None, "lerobot"):
            raise DatasetError(f"{root}: is LeRobot {storage or self.version}; only {', '.join(_VERSIONS)} are read.")
        self.shares_files = self.version == "v3.0"

    def entries(self) -> Iterator[Entry]:
        if self.shares_files:
            for path in sorted(self.root.glob("meta/episodes/*/[!.]*.parquet")):
                with blaming(path), pq.ParquetFile(path) as file:
                    columns = [name for name in file.schema_arrow.names if not name.startswith("stats/")]
                    yield from file.read(columns, use_threads=False).to_pylist()
        else:
            with blaming(path := self.root / "meta/episodes.jsonl"):
                yield from map(json.loads, filter(bytes.strip, path.read_bytes().splitlines()))

    def table(self, entry: Entry) -> Path:
        return self._path("data_path", entry, "data")

    def clip(self, entry: Entry, key: str) -> Clip:
        path = self._path("video_path", entry, f"videos/{key}", video_key=key)
        if not self.shares_files:
            return Clip(path)
        start, end = entry[f"videos/{key}/from_timestamp"], entry[f"videos/{key}/to_timestamp"]
        return Clip(path, start, end - start)

    def cameras(self) -> dict[str, str]:
        """Return each camera's key by its name: the key's last part if that is unique, as for an observation."""
        keys = [key for key, feature in self.features.items() if feature["dtype"] in _PICTURES or ".images." in key]
        short = [key.rpartition(".")[2] for key in keys]
        long = [key.removeprefix("observation.images.") for key in keys]
        return {
            name if short.count(name) == 1 else full: key for name, full, key in zip(short, long, keys, strict=True)
        }

    def size(self, key: str) -> tuple[int, int] | None:
        """Return a camera's (height, width), or None if it is not a colour camera."""
        feature = self.features[key]
        details, shape = feature.get("info") or feature.get("video_info") or {}, list(feature["shape"])
        is_depth = details.get("is_depth_map") or details.get("video.is_depth_map")
        if is_depth or len(shape) != 3 or feature["dtype"] not in _PICTURES:
            return None
        height, width, channels = shape if shape[2] == 3 else [*shape[1:], shape[0]]
        return (details.get("video.height", height), details.get("video.width", width)) if channels == 3 else None

    def vector(self, *choices: str) -> tuple[str, ...]:
        """Return the first of `choices` that is a feature, or else all the features below it, such as action.arm."""
        numeric = [key for key, feature in self.features.items() if feature["dtype"] not in (*_PICTURES, "string")]
        for choice in choices:
            if choice in numeric:
                return (choice,)
            if keys := tuple(key for key in numeric if key.startswith(f"{choice}.")):
                return keys
        return ()

    def names(self, keys: tuple[str, ...], width: int) -> tuple[str, ...] | None:
        names: list[Any] = []
        for key in keys:
            listed = self.features[key].get("names") or []
            names += next(iter(listed.values())) if isinstance(listed, dict) else listed  # {"motors": [...]}
        return tuple(map(str, names)) if len(names) == width else None

    def _path(self, template: str, entry: Entry, prefix: str, **fields: str) -> Path:
        if self.shares_files:
            numbers = {key: entry[f"{prefix}/{key}"] for key in ("chunk_index", "file_index")}
        else:
            index = entry["episode_index"]
            numbers = {"episode_index": index, "episode_chunk": index // self.info["chunks_size"]}
        if "{" in _FIELD.sub("", self.info[template]):
            raise DatasetError(f"{self.root / INFO_FILE}: its {template} has a field unlike {{name}} or {{name:06d}}.")
        relative = Path(self.info[template].format(**numbers, **fields))
        if relative.is_absolute() or ".." in relative.parts:
            raise DatasetError(f"{self.root / INFO_FILE}: its {template} leads out of the dataset, to {relative}.")
        return self.root / relative
