"""The same episodes in each format that we read, and the least that its own library must do to read them."""

import io
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import av
import h5py
import numpy as np
import pyarrow.parquet as pq
from av.video.reformatter import VideoReformatter
from matplotlib import get_data_path
from PIL import Image

from dreamavoid_gym.data.dataset import open_dataset
from dreamavoid_gym.data.episode import Episode
from dreamavoid_gym.data.export import export_lerobot
from dreamavoid_gym.data.labels import step_labels

FPS, STEPS, SIZE = 30, 100, (128, 128)


def pan(size: tuple[int, int], steps: int, rng: np.random.Generator) -> Iterator[np.ndarray]:
    """Yield a pan over a photograph, with a sensor's noise."""
    with Image.open(Path(get_data_path(), "sample_data/grace_hopper.jpg")) as original:
        photograph = np.asarray(original.resize((size[1] + steps, size[0] + steps)))
    for step in range(steps):
        view = photograph[step : step + size[0], step : step + size[1]] + rng.integers(-3, 4, (*size, 3), np.int16)
        yield view.clip(0, 255).astype(np.uint8)


def write_all(root: Path, episodes: int) -> None:
    """Write episodes of two cameras into a folder for each of `BARE`."""
    rng = np.random.default_rng(0)
    clip = np.stack(list(pan(SIZE, STEPS, rng)))
    jpegs = np.array([_jpeg(image) for image in clip])
    for index in range(episodes):
        states = rng.normal(size=(STEPS + 1, 14)).cumsum(axis=0).astype(np.float32)
        rows = states[1:]
        for name, images in {"aloha_raw": clip, "aloha_jpeg": jpegs}.items():
            cameras = {"images": {"top": images, "wrist": images}}
            _hdf5(root / name / f"episode_{index}.hdf5", {"action": rows, "observations": {"qpos": rows, **cameras}})
        seen = {
            "ee_states": rows[:, :6],
            "gripper_states": rows[:, 6:8],
            "agentview_rgb": clip,
            "eye_in_hand_rgb": clip,
        }
        _hdf5(root / "libero/task.hdf5", {f"data/demo_{index}": {"actions": rows, "obs": seen}})
        views = {f"observation/{name}_camera/rgb": jpegs for name in ("head", "left")}
        _hdf5(root / f"robotwin/episode{index}.hdf5", {"joint_action/vector": rows, **views})
        fields: dict[str, Any] = step_labels([{}] * len(states), success=True, terminated=True)
        fields |= {"frame_steps": np.arange(STEPS), "images": {"top": clip, "wrist": clip}}
        fields |= dict.fromkeys(("plan_steps", "plans", "intervened"), np.zeros(0))
        Episode(index, True, "pan", states, rows, **fields).save(root / f"rollouts/{index}.npz")
    for version in ("v2.1", "v3.0"):
        export_lerobot(open_dataset(root / "rollouts", fps=FPS), root / f"lerobot_{version}", version)


def decode(video: Path, rgb: bool = True) -> None:
    converter = VideoReformatter()
    with av.open(str(video)) as container:
        container.streams.video[0].codec_context.thread_count = 1
        for frame in container.decode(video=0):
            if rgb:
                converter.reformat(frame, format="rgb24").to_ndarray()


def _jpeg(image: np.ndarray) -> bytes:
    file = io.BytesIO()
    Image.fromarray(image).save(file, "JPEG", quality=95)
    return file.getvalue()


def _hdf5(path: Path, tree: dict[str, Any], above: str = "") -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    for key, value in tree.items():
        if isinstance(value, dict):
            _hdf5(path, value, f"{above}/{key}")
        else:
            with h5py.File(path, "a") as file:
                file[f"{above}/{key}"] = value


def _read_array(name: str, item: Any) -> None:
    if isinstance(item, h5py.Dataset):
        rows = item[()]
        for jpeg in rows if item.dtype.kind == "S" else ():
            np.asarray(Image.open(io.BytesIO(jpeg)))


def _bare_hdf5(folder: Path) -> None:
    for path in folder.glob("*.hdf5"):
        with h5py.File(path) as file:
            file.visititems(_read_array)


def _bare_npz(folder: Path) -> None:
    for path in folder.glob("*.npz"):
        with np.load(path) as stored:
            for key in ("states", "actions", "images/top", "images/wrist"):
                stored[key]


def _bare_lerobot(folder: Path) -> None:
    for path in folder.glob("data/*/*.parquet"):
        with pq.ParquetFile(path) as file:
            file.read(["observation.state", "action"], use_threads=False)
    for video in folder.glob("videos/**/*.mp4"):
        decode(video)


BARE: dict[str, Callable[[Path], None]] = {
    **dict.fromkeys(("lerobot_v2.1", "lerobot_v3.0"), _bare_lerobot),
    **dict.fromkeys(("aloha_raw", "aloha_jpeg", "libero", "robotwin"), _bare_hdf5),
    "rollouts": _bare_npz,
}
