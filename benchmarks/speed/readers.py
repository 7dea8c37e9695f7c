"""Each reader against its bare library, and the commands that read recordings, at two sizes of dataset."""

import logging
import tempfile
from pathlib import Path

from benchmarks.speed.commands import DREAMAVOID, seconds_and_megabytes
from benchmarks.speed.formats import BARE, FPS, write_all
from benchmarks.stopwatch import median_ms
from dreamavoid_gym.data.dataset import Dataset, open_dataset

EPISODES = {"usual": 2, "tenfold": 20}
BATCH, TURNS = 16, 3


def measure() -> dict[str, float]:
    """`ratio` is the largest of our times over the bare library's, on the larger datasets. Opening them is timed."""
    logging.getLogger("dreamavoid").setLevel(logging.ERROR)  # Each opening would repeat its notes.
    figures: dict[str, float] = {}
    for size, episodes in EPISODES.items():
        with tempfile.TemporaryDirectory() as folder:
            write_all(root := Path(folder), episodes)
            for name in BARE:
                figures |= {f"{name}_{size}_{key}": value for key, value in _reader(root / name).items()}
            for command in ("inspect", "annotate", "export"):
                out = () if command == "inspect" else ("--out", root / command)
                cost = seconds_and_megabytes(DREAMAVOID, command, root / "lerobot_v3.0", *out)
                figures[f"{command}_{size}_seconds"], figures[f"{command}_{size}_mb"] = cost
    return {"ratio": max(figures[f"{name}_tenfold_ratio"] for name in BARE), **figures}


def read_all(dataset: Dataset) -> int:
    steps = 0
    for recording in dataset:
        recording.states(), recording.actions()
        steps += sum(len(part) for part, _ in recording.stream(batch=BATCH))
    return steps


def _reader(folder: Path) -> dict[str, float]:
    sides = BARE[folder.name], lambda path: read_all(open_dataset(path, fps=FPS))
    bare, ours = median_ms([folder] * TURNS, *sides)
    return {"ratio": ours / bare, "ms": ours}
