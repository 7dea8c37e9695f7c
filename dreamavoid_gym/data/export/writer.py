"""The export, one episode at a time."""

import json
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import numpy as np
from tqdm import tqdm

from dreamavoid_gym.data.dataset import Dataset, Recording
from dreamavoid_gym.data.export import statistics
from dreamavoid_gym.data.export.features import camera_key, features_of, numbers_of, rate_of
from dreamavoid_gym.data.export.files import TableFile, VideoFile, png
from dreamavoid_gym.data.export.layouts import FILES_PER_CHUNK, LAYOUTS, Entry
from dreamavoid_gym.errors import DreamAvoidError
from dreamavoid_gym.files import whole

_TABLE = "data"


def export_lerobot(
    dataset: Dataset,
    out: str | Path,
    version: str = "v3.0",
    lossless: bool = False,
    extra_meta: Mapping[str, Any] | None = None,
) -> Path:
    """Write `dataset` to the new folder `out`, whole or not at all. Both versions get meta/stats.json.

    `lossless` stores PNG images in place of H.264 videos. `extra_meta` maps the name of a file in meta/ to its JSON.
    """
    out = Path(out).expanduser().resolve()
    if version not in LAYOUTS:
        raise DreamAvoidError(f"Unknown LeRobot version {version!r}. Choose from {', '.join(LAYOUTS)}.")
    if out.exists() and (out.is_file() or any(out.iterdir())):
        raise DreamAvoidError(f"{out} already exists, and an export overwrites nothing. Choose another --out.")
    with whole(out) as draft:
        export = _Export(dataset, draft, version, lossless)
        with ExitStack() as stack:
            stack.callback(export.close)
            for recording in tqdm(dataset, "exporting", unit="episode"):
                export.add(recording)
        (draft / "meta").mkdir()
        export.layout.write_lists(draft / "meta", export.entries, list(export.tasks))
        for name, content in (export.summaries() | dict(extra_meta or {})).items():
            (draft / "meta" / name).write_text(json.dumps(content, indent=2) + "\n", "utf-8")
    return out


class _Export:
    def __init__(self, dataset: Dataset, root: Path, version: str, lossless: bool) -> None:
        self.dataset, self.root, self.version, self.layout = dataset, root, version, LAYOUTS[version]
        self.features = features_of(dataset, lossless)
        self.sizes = {camera_key(name): size for name, size in dataset.cameras.items()}
        self.videos = [] if lossless else list(self.sizes)
        self.entries, self.tasks, self.rows = list[Entry](), dict[str, int](), 0
        self._open, self._opened = dict[str, Any](), Counter[str]()
        self._numbers: dict[str, list[np.ndarray]] = defaultdict(list)
        self._colours = {key: np.zeros((3, 256), int) for key in self.sizes}

    def add(self, recording: Recording) -> None:
        task = self.tasks.setdefault(recording.instruction, len(self.tasks))
        columns = numbers_of(recording, len(self.entries), self.rows, task)
        columns = {key: values for key, values in columns.items() if key in self.features}
        entry: Entry = {"episode_index": len(self.entries), "tasks": [recording.instruction]}
        entry |= {"length": recording.length, "success": recording.success, "source": recording.name}
        entry |= {"dataset_from_index": self.rows, "dataset_to_index": self.rows + recording.length}
        entry |= self._make_room(recording.length)
        pictures, colours = defaultdict(list), {key: np.zeros((3, 256), int) for key in self.sizes}
        for key, image in _every_image(recording):
            colours[key] += statistics.histogram(image)
            self._open[key].add(image) if self.videos else pictures[key].append(png(image))
        self._open[_TABLE].add(columns | pictures)
        entry["stats"] = {key: statistics.of_numbers(values) for key, values in columns.items()}
        entry["stats"] |= {key: statistics.of_images(counts, recording.length) for key, counts in colours.items()}
        for key, values in columns.items():
            self._numbers[key].append(values)
        for key, counts in colours.items():
            self._colours[key] += counts
        self.entries.append(entry)
        self.rows += recording.length

    def summaries(self) -> dict[str, Any]:
        episodes = len(self.entries)
        info: Entry = {"codebase_version": self.version, "robot_type": self.dataset.robot, "fps": rate_of(self.dataset)}
        info |= {"total_episodes": episodes, "total_frames": self.rows, "total_tasks": len(self.tasks)}
        info |= {"chunks_size": FILES_PER_CHUNK, **self.layout.info(episodes, len(self.videos))}
        info |= {"splits": {"train": f"0:{episodes}"}, "data_path": self.layout.data_path}
        info |= {"video_path": self.layout.video_path if self.videos else None, "features": self.features}
        stats = {key: statistics.of_numbers(np.concatenate(parts)) for key, parts in self._numbers.items()}
        stats |= {key: statistics.of_images(counts, self.rows) for key, counts in self._colours.items()}
        return {"info.json": info, "stats.json": stats}

    def close(self) -> None:
        while self._open:
            self._open.popitem()[1].close()

    def _make_room(self, length: int) -> Entry:
        """Open the files that the next episode goes in, and return where it will lie."""
        places: Entry = {}
        for key in (_TABLE, *self.videos):
            if key in self._open and self.layout.is_full(self._open[key].path):
                self._open.pop(key).close()
                self._opened[key] += 1
            place = dict(self.layout.place(self._opened[key]))
            if key not in self._open:
                self._open[key] = self._new_file(key, place)
            if key != _TABLE:
                start, fps = self._open[key].frames, self.dataset.fps
                place |= {"from_timestamp": start / fps, "to_timestamp": (start + length) / fps}
            places |= {f"{'' if key == _TABLE else 'videos/'}{key}/{name}": value for name, value in place.items()}
        return places

    def _new_file(self, key: str, place: dict[str, int]) -> TableFile | VideoFile:
        if key == _TABLE:
            return TableFile(self.root / self.layout.data_path.format(**place), self.features)
        path = self.root / self.layout.video_path.format(video_key=key, **place)
        return VideoFile(path, self.dataset.fps)


def _every_image(recording: Recording) -> Iterator[tuple[str, np.ndarray]]:
    """Yield (camera key, image) for every step. A step without an image repeats the one before."""
    steps = recording.frame_steps
    shown_for = dict(zip(steps, np.diff([0, *steps[1:], recording.length]), strict=True))
    for part, clips in recording.stream():
        for name, clip in clips.items():
            for step, image in zip(part, clip, strict=True):
                yield from [(camera_key(name), image)] * shown_for[step]
