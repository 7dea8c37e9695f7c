"""LeRobot's v2.0, v2.1 and v3.0 folders, read without LeRobot."""

import math
import os
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow.parquet as pq

from dreamavoid_gym.data.readers import INFO_FILE
from dreamavoid_gym.data.readers.damage import DatasetError, blaming
from dreamavoid_gym.data.readers.findings import Findings
from dreamavoid_gym.data.readers.lerobot_meta import FRESH_COLUMN, Entry, Meta
from dreamavoid_gym.data.readers.parquet import Rows, read_numbers
from dreamavoid_gym.data.readers.recording import Images, Recording
from dreamavoid_gym.data.readers.stills import decode_image
from dreamavoid_gym.data.readers.video import Clip

_MOST_THREADS = 4
_SUCCESS_COLUMNS = ("next.success", "success", "is_success", "is_episode_successful")


@dataclass(frozen=True, kw_only=True)
class LeRobotRecording(Recording):
    format = "LeRobot"

    rows: Rows
    state_keys: tuple[str, ...]
    action_keys: tuple[str, ...]
    sources: dict[str, Clip | str]  # Each camera's video, or its column of images.
    video_fps: float  # The dataset's own rate, whatever --fps says.
    sparse: bool

    @property
    def files(self) -> list[Path]:
        return [self.path, *(source.path for source in self.sources.values() if isinstance(source, Clip))]

    @property
    def frame_steps(self) -> np.ndarray:
        with blaming(self.where):
            return np.flatnonzero(self.rows.numbers(FRESH_COLUMN)) if self.sparse else np.arange(self.length)

    def _states(self) -> np.ndarray:
        return np.hstack([np.empty((self.length, 0)), *map(self.rows.numbers, self.state_keys)])

    def _actions(self) -> np.ndarray:
        return np.hstack([self.rows.numbers(key) for key in self.action_keys])

    def _images(self, camera: str, steps: np.ndarray) -> Images:
        source = self.sources[camera]
        if isinstance(source, Clip):
            times = self.rows.numbers("timestamp")[:, 0]
            threads = min(max((os.cpu_count() or 1) // len(self.cameras), 1), _MOST_THREADS)  # Cameras run at once.
            yield from source.images(steps, times, self.video_fps, threads, f"episode {self.index}")
            return
        wanted = set(steps.tolist())
        for step, cell in enumerate(self.rows.cells(source)):
            if step in wanted:
                with blaming(f"{self.where}, camera {camera!r}, step {step}"):
                    image = decode_image(cell["bytes"].as_py())
                yield image


def read_lerobot(root: Path, label: str, found: Findings) -> None:
    meta = Meta(root)
    with blaming(root / INFO_FILE):
        keys = found.hints.chosen(meta.cameras(), root)
        for name in [name for name, key in keys.items() if meta.size(key) is None]:
            found.note(f"{keys.pop(name)} is not a colour video or image, and is not read.")
        shared = _shared_facts(meta, keys, found)
    outcome = next((key for key in _SUCCESS_COLUMNS if key in meta.features), None)
    survey, listed = lru_cache(maxsize=1)(lambda path: _survey(path, outcome)), []
    for entry in meta.entries():
        listed.append(index := entry["episode_index"])
        with found.attempt(where := f"{meta.table(entry)}, episode {index}"):
            runs, successes = survey(meta.table(entry))
            own = runs.get(index if meta.shares_files else None, np.zeros(0, int))
            if len(own) != entry["length"] or not len(own) or own[-1] - own[0] >= len(own):
                raise DatasetError(f"{where}: has {len(own)} rows, but meta/ says {entry['length']} in one run.")
            flagged = None if successes is None else bool(successes[own].any())
            if len(tasks := entry.get("tasks") or [""]) > 1:
                found.note(f"Some episodes of {root} list several tasks. The first is taken as the instruction.")
            recording = LeRobotRecording(
                path=meta.table(entry),
                index=index,
                name=f"{label}-episode_{index:06d}",
                length=len(own),
                instruction=tasks if isinstance(tasks, str) else tasks[0],
                success=bool(entry["success"]) if entry.get("success") in (0, 1) else flagged,
                rows=Rows(meta.table(entry), int(own[0]), len(own)),
                sources={name: _source(meta, entry, key) for name, key in keys.items()},
                **shared,
            )
            found.recordings.append(recording)
    total = meta.info.get("total_episodes", len(listed))
    if not total == len(listed) == len(set(listed)):
        counts = f"{len(listed)} episodes, {len(set(listed))} of them distinct, but info.json counts {total}"
        found.problems.append(f"{root / 'meta'}: lists {counts}. Recording may have stopped before it was finalised.")


def _shared_facts(meta: Meta, keys: dict[str, str], found: Findings) -> dict[str, Any]:
    vectors = {"state": meta.vector("observation.state", "state"), "action": meta.vector("action", "actions")}
    if not vectors["action"]:
        raise DatasetError(f"{meta.root}: has no action among its features, {list(meta.features)}.")
    if not vectors["state"]:
        found.note(f"{meta.root} has no observation.state, so its states are empty.")
    facts: dict[str, Any] = {}
    for kind, parts in vectors.items():
        width = sum(math.prod(meta.features[key]["shape"]) for key in parts)
        facts |= {f"{kind}_keys": parts, f"{kind}_dim": width, f"{kind}_names": meta.names(parts, width)}
    return facts | {
        "cameras": {name: meta.size(key) for name, key in keys.items()},
        "fps": found.hints.fps or meta.fps,
        "video_fps": meta.fps,
        "robot": found.hints.robot or meta.info.get("robot_type"),
        "sparse": FRESH_COLUMN in meta.features,
    }


def _survey(path: Path, outcome: str | None) -> tuple[dict[int | None, np.ndarray], np.ndarray | None]:
    """Return each episode's rows, with all of them under None, and each row's success flag."""
    with pq.ParquetFile(path) as file:
        owners = read_numbers(file, "episode_index")[:, 0]
        successes = read_numbers(file, outcome) == 1 if outcome else None
    order = owners.argsort(kind="stable")
    episodes, starts = np.unique(owners[order], return_index=True)
    rows = dict(zip(episodes.tolist(), np.split(order, starts)[1:], strict=True))
    return rows | {None: np.arange(len(owners))}, successes


def _source(meta: Meta, entry: Entry, key: str) -> Clip | str:
    if meta.features[key]["dtype"] == "image":
        return key
    clip = meta.clip(entry, key)
    if not clip.path.is_file():
        raise DatasetError(f"{clip.path}, episode {entry['episode_index']}: the video of {key} is missing.")
    return clip
