"""Reading LeRobot datasets from start to end, against LeRobot's own loader; and memory at two sizes of dataset."""

import os
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from typing import Any

import av.logging
import numpy as np
from torch.utils.data import DataLoader

from benchmarks.speed.commands import seconds_and_megabytes
from benchmarks.speed.formats import FPS, decode, pan
from benchmarks.speed.readers import BATCH, read_all
from benchmarks.stopwatch import median_ms
from dreamavoid_gym.data.dataset import Dataset, open_dataset
from dreamavoid_gym.data.export import export_lerobot
from dreamavoid_gym.libraries import require_extra
from dreamavoid_gym.policies.lerobot import PYTHONS

TURNS = 3
CAMERAS = ("observation.images.front", "observation.images.wrist")
VECTORS = ("observation.state", "action")
CASES = {"small": ((96, 96), 3, 160), "large": ((480, 640), 2, 160)}  # Size, episodes and their length.
MEMORY_CASE, MEMORY_EPISODES = ((64, 64), 1, 20), (100, 1000)
_READ = "import sys; from benchmarks.speed.readers import open_dataset, read_all; read_all(open_dataset(sys.argv[1]))"


def measure() -> dict[str, float]:
    """`ratio` is the lesser of two, each against the faster of LeRobot's loader with and without workers."""
    figures: dict[str, float] = {}
    with tempfile.TemporaryDirectory() as folder:
        for name, case in CASES.items():
            figures |= {f"{name}_{key}": value for key, value in speeds(record(Path(folder, name), *case)).items()}
        figures |= memory(record(Path(folder, "one"), *MEMORY_CASE), MEMORY_EPISODES)
    return {"ratio": min(figures[f"{name}_ratio"] for name in CASES), **figures}


def record(root: Path, size: tuple[int, int], episodes: int, length: int) -> Path:
    """Have LeRobot write a dataset with its default encoder."""
    features: dict[str, Any] = {
        key: {"dtype": "video", "shape": (*size, 3), "names": ["height", "width", "channels"]} for key in CAMERAS
    }
    features |= {key: {"dtype": "float32", "shape": (14,), "names": None} for key in VECTORS}
    os.environ["SVT_LOG"] = "1"  # The AV1 encoder then prints errors alone, and so does FFmpeg.
    av.logging.set_libav_level(av.logging.ERROR)
    # Streaming spares it a PNG file for each frame.
    dataset = _lerobot().create("local/speed", FPS, features, root, streaming_encoding=True, encoder_drop_on_full=False)
    rng = np.random.default_rng(0)
    for _ in range(episodes):
        for image in pan(size, length, rng):
            numbers = {key: rng.random(14, np.float32) for key in VECTORS}
            dataset.add_frame(dict.fromkeys(CAMERAS, image) | numbers | {"task": "pan"})
        dataset.save_episode()
    dataset.finalize()
    return root


def speeds(root: Path, turns: int = TURNS) -> dict[str, float]:
    """Both sides give states, actions and uint8 images, 16 steps at a time. Opening the dataset is not timed.

    `window_ratio` is against LeRobot made to read as we do, by asking for every 16th item with a window of 16 steps.
    `best_ratio` is what a reader would get if it took only the decoder's time, without even converting to RGB.
    """
    from lerobot.utils.import_utils import get_safe_default_video_backend

    backend, cores = get_safe_default_video_backend(), len(os.sched_getaffinity(0))
    load = partial(_lerobot(), "local/speed", root=root, video_backend=backend, return_uint8=True)
    window = dict.fromkeys((*CAMERAS, *VECTORS), (np.arange(BATCH) / FPS).tolist())
    items, windows = load(), load(delta_timestamps=window)
    sides: dict[str, Callable[[], object]] = {  # The workers must fork before this process opens a decoder.
        "lerobot_workers": partial(_drain, DataLoader(items, BATCH, num_workers=cores, persistent_workers=True)),
        "lerobot": partial(_drain, DataLoader(items, BATCH)),
        "lerobot_windows": partial(_drain, DataLoader(windows, None, sampler=range(0, len(items), BATCH))),
        "ours": partial(read_all, open_dataset(root)),
    }
    [_] = {len(items), *(side() for side in sides.values())}  # They agree on the steps, and are warmed up.
    sides["decoder"] = partial(_decode_all, list(root.glob("videos/**/*.mp4")), cores)
    cpu: dict[str, float] = dict.fromkeys(sides, 0)

    def run(name: str, turn: int) -> None:
        cpu[name] -= time.process_time()
        sides[name]()
        cpu[name] += time.process_time()

    ms = dict(zip(sides, median_ms(range(turns), *(partial(run, name) for name in sides)), strict=True))
    theirs = min(ms["lerobot"], ms["lerobot_workers"])
    return {
        "ratio": theirs / ms["ours"],
        "best_ratio": theirs / ms["decoder"],
        "cpu_ratio": cpu["lerobot"] / cpu["ours"],
        "window_ratio": ms["lerobot_windows"] / ms["ours"],
        **{f"{name}_steps_per_second": 1000 * len(items) / ms[name] for name in sides},
        "torchcodec": float(backend == "torchcodec"),
    }


def memory(source: Path, counts: tuple[int, int]) -> dict[str, float]:
    """Return the peak resident memory of a fresh process that reads so many copies of an episode."""
    peaks = {}
    for count in counts:
        root = export_lerobot(Dataset(list(open_dataset(source)) * count), source.with_name(f"{source.name}-{count}"))
        _, peaks[count] = seconds_and_megabytes(_READ, root)
    megabytes = {f"peak_mb_{count}_episodes": peak for count, peak in peaks.items()}
    return {"memory_ratio": peaks[counts[1]] / peaks[counts[0]], **megabytes}


def _decode_all(videos: list[Path], cores: int) -> None:
    with ThreadPoolExecutor(cores) as threads:
        list(threads.map(partial(decode, rgb=False), videos))


def _drain(loader: DataLoader) -> int:
    return sum(len(batch["action"]) for batch in loader)


def _lerobot() -> Any:
    return require_extra("lerobot.datasets.lerobot_dataset", "lerobot", PYTHONS).LeRobotDataset
