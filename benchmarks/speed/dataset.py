"""Reading LeRobot datasets from start to end, against LeRobot's own loader; and memory at two sizes of dataset."""

import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib import get_data_path
from PIL import Image
from torch.utils.data import DataLoader

from benchmarks.speed.timing import median_ms
from dreamavoid_gym.data.dataset import Dataset, open_dataset
from dreamavoid_gym.data.export import export_lerobot
from dreamavoid_gym.libraries import require_extra

FPS, BATCH, TURNS = 30, 16, 3
CAMERAS = ("observation.images.front", "observation.images.wrist")
VECTORS = ("observation.state", "action")
CASES = {"small": ((96, 96), 6, 160), "large": ((480, 640), 2, 160)}  # Size, episodes and their length.
MEMORY_CASE, MEMORY_EPISODES = ((64, 64), 1, 60), (100, 1000)


def measure() -> dict[str, float]:
    """`ratio` is the lesser of two, each against the faster of LeRobot's loader with and without workers."""
    figures: dict[str, float] = {}
    with tempfile.TemporaryDirectory() as folder:
        for name, case in CASES.items():
            figures |= {f"{name}_{key}": value for key, value in speeds(record(Path(folder, name), *case)).items()}
        figures |= memory(record(Path(folder, "one"), *MEMORY_CASE), MEMORY_EPISODES)
    return {"ratio": min(figures[f"{name}_ratio"] for name in CASES), **figures}


def record(root: Path, size: tuple[int, int], episodes: int, length: int) -> Path:
    """Have LeRobot write a dataset with its default encoder: a pan over a photograph, with a sensor's noise."""
    features: dict[str, Any] = {
        key: {"dtype": "video", "shape": (*size, 3), "names": ["height", "width", "channels"]} for key in CAMERAS
    }
    features |= {key: {"dtype": "float32", "shape": (14,), "names": None} for key in VECTORS}
    dataset, rng = _lerobot().create("local/speed", FPS, features, root=root), np.random.default_rng(0)
    with Image.open(Path(get_data_path(), "sample_data/grace_hopper.jpg")) as original:
        photograph = np.asarray(original.resize((size[1] + length, size[0] + length)))
    for _ in range(episodes):
        for step in range(length):
            view = photograph[step : step + size[0], step : step + size[1]] + rng.integers(-3, 4, (*size, 3))
            image = view.clip(0, 255).astype(np.uint8)
            numbers = {key: rng.random(14, np.float32) for key in VECTORS}
            dataset.add_frame(dict.fromkeys(CAMERAS, image) | numbers | {"task": "pan"})
        dataset.save_episode()
    dataset.finalize()
    return root


def speeds(root: Path, turns: int = TURNS) -> dict[str, float]:
    """Both sides give states, actions and uint8 images, 16 steps at a time. Opening the dataset is not timed.

    `window_ratio` is against LeRobot made to read as we do, by asking for every 16th item with a window of 16 steps.
    """
    from lerobot.utils.import_utils import get_safe_default_video_backend

    backend, cores = get_safe_default_video_backend(), len(os.sched_getaffinity(0))
    load = partial(_lerobot(), "local/speed", root=root, video_backend=backend, return_uint8=True)
    window = dict.fromkeys((*CAMERAS, *VECTORS), (np.arange(BATCH) / FPS).tolist())
    items, windows = load(), load(delta_timestamps=window)
    sides: dict[str, Callable[[], int]] = {  # The workers must fork before this process opens a decoder.
        "lerobot_workers": partial(_drain, DataLoader(items, BATCH, num_workers=cores, persistent_workers=True)),
        "lerobot": partial(_drain, DataLoader(items, BATCH)),
        "lerobot_windows": partial(_drain, DataLoader(windows, None, sampler=range(0, len(items), BATCH))),
        "ours": partial(read_all, open_dataset(root)),
    }
    [steps] = {side() for side in sides.values()}  # This also warms them up.
    cpu: dict[str, float] = dict.fromkeys(sides, 0)

    def run(name: str, turn: int) -> None:
        cpu[name] -= time.process_time()
        sides[name]()
        cpu[name] += time.process_time()

    ms = dict(zip(sides, median_ms(range(turns), *(partial(run, name) for name in sides)), strict=True))
    return {
        "ratio": min(ms["lerobot"], ms["lerobot_workers"]) / ms["ours"],
        "cpu_ratio": cpu["lerobot"] / cpu["ours"],
        "window_ratio": ms["lerobot_windows"] / ms["ours"],
        **{f"{name}_steps_per_second": 1000 * steps / ms[name] for name in sides},
        "torchcodec": float(backend == "torchcodec"),
    }


def memory(source: Path, counts: tuple[int, int]) -> dict[str, float]:
    """Return the peak resident memory of a fresh process that reads so many copies of an episode."""
    peaks = []
    for count in counts:
        root = export_lerobot(Dataset(list(open_dataset(source)) * count), source.with_name(f"{source.name}-{count}"))
        reader = subprocess.run([sys.executable, "-m", __name__, root], check=True, stdout=subprocess.PIPE)
        peaks.append([int(kilobytes) / 1e3 for kilobytes in reader.stdout.split()])
    (idle, few), (_, many) = peaks
    megabytes = {"imports_mb": idle, f"peak_mb_{counts[0]}_episodes": few, f"peak_mb_{counts[1]}_episodes": many}
    return {"memory_ratio": many / few, **megabytes}


def read_all(dataset: Dataset) -> int:
    steps = 0
    for recording in dataset:
        recording.states(), recording.actions()
        steps += sum(len(part) for part, _ in recording.stream(batch=BATCH))
    return steps


def _drain(loader: DataLoader) -> int:
    return sum(len(batch["action"]) for batch in loader)


def _lerobot() -> Any:
    return require_extra("lerobot.datasets.lerobot_dataset", "lerobot", "LeRobot needs Python 3.12.").LeRobotDataset


def _peak_kilobytes() -> str:
    """`ru_maxrss` would include the parent's peak."""
    return Path("/proc/self/status").read_text().partition("VmHWM:")[2].split()[0]


if __name__ == "__main__":
    print(_peak_kilobytes())
    read_all(open_dataset(sys.argv[1]))
    print(_peak_kilobytes())
