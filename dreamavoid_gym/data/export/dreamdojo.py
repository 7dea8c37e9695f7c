"""The export that DreamDojo's post-training reads: LeRobot v2.1 with one tiled camera and one row a dream frame."""

from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import numpy as np

from dreamavoid_gym.data.dataset import Dataset, DatasetError, Recording
from dreamavoid_gym.data.export import statistics
from dreamavoid_gym.data.export.writer import export_lerobot
from dreamavoid_gym.data.readers.recording import Images
from dreamavoid_gym.dreams.clip import FRAMES, stride_for
from dreamavoid_gym.dreams.dreamdojo.layout import HEIGHT, LAYOUT_FILE, SLOT_SIZE, WIDTH, Layout, to_pictures, to_slot
from dreamavoid_gym.errors import DreamAvoidError

CONFIG_FILE = "2b_480_640_dreamavoid.yaml"
_CAMERA, _EMBODIMENT = "cam_high", "agilex"
_PARTS = {
    "left_arm_joint_position": (0, 6),
    "left_gripper": (6, 7),
    "right_arm_joint_position": (7, 13),
    "right_gripper": (13, 14),
}
_OTHER_ROBOTS = ("egodex_21", "inhouse_human", "gr1", "g1", "yam", "agibot", "libero")  # Its loader tries these first.


@dataclass(frozen=True, kw_only=True)
class _Tiled(Recording):
    format = "DreamDojo"

    source: Recording
    order: list[str]
    stride: int

    def _states(self) -> np.ndarray:
        return to_slot(self.source.states()[:: self.stride])

    def _actions(self) -> np.ndarray:
        return to_slot(self.source.actions()[:: self.stride])

    def _images(self, camera: str, steps: np.ndarray) -> Images:
        for _, clips in self.source.stream(steps * self.stride, self.order):
            yield from to_pictures(list(clips.values()))


def export_dreamdojo(dataset: Dataset, out: Path, replan: int, cameras: list[str] | None = None) -> Path:
    """Write `dataset` for a policy that runs `replan` actions of each chunk, with `cameras` tiled in that order."""
    out, order = out.expanduser().resolve(), cameras or list(dataset.cameras)
    _check(dataset, out, replan, order)
    tiled = Dataset([_tiled(recording, order, stride_for(replan)) for recording in dataset])
    if max(recording.length for recording in tiled) <= FRAMES:
        raise DreamAvoidError(f"DreamDojo needs episodes of over {FRAMES * stride_for(replan)} steps; all are shorter.")
    rows = [np.concatenate([read(recording) for recording in tiled]) for read in (Recording.states, Recording.actions)]
    stats = dict(zip(("observation.state", "action"), map(statistics.of_numbers, rows), strict=True))
    for figures in stats.values():
        del figures["count"]  # Its loader slices every figure by joint.
    ranges = [[figures["min"], figures["max"]] for figures in stats.values()]
    layout = Layout(order, dataset.action_dim, stride_for(replan), dataset[0].instruction, *ranges)
    parts = {name: {"start": start, "end": end} for name, (start, end) in _PARTS.items()}
    modality = {"state": parts, "action": parts, "video": {_CAMERA: {"original_key": f"observation.images.{_CAMERA}"}}}
    meta = {"modality.json": modality, LAYOUT_FILE.name: {"format": 1, **asdict(layout)}, CONFIG_FILE: _config(out)}
    return export_lerobot(tiled, out, "v2.1", extra_meta=meta | {"stats.json": stats})


def _check(dataset: Dataset, out: Path, replan: int, order: list[str]) -> None:
    if replan < 1:
        raise DreamAvoidError(f"--dreamdojo takes the actions run from each chunk, which is at least 1, not {replan}.")
    if not order or dataset.action_dim > SLOT_SIZE:
        raise DreamAvoidError(
            f"DreamDojo needs a camera and at most {SLOT_SIZE} numbers an action, not {order} and {dataset.action_dim}."
        )
    if len(set(order)) < len(order):
        raise DreamAvoidError(f"--cameras must name each camera once, not {','.join(order)}.")
    if _EMBODIMENT not in str(out).lower() or any(word in str(out).lower() for word in _OTHER_ROBOTS):
        raise DreamAvoidError(
            f"DreamDojo picks the actions' slot by the dataset's path, and for {out} would drop or misplace them. "
            f"The path must contain {_EMBODIMENT}, and none of {', '.join(_OTHER_ROBOTS)}."
        )


def _tiled(source: Recording, order: list[str], stride: int) -> _Tiled:
    steps = np.arange(0, source.length, stride)
    if len(missing := np.setdiff1d(steps, source.frame_steps)):
        raise DatasetError(
            f"{source.where}: has no image at step {missing[0]}, and DreamDojo needs one every {stride}. "
            "`dreamavoid collect` records them all."
        )
    return _Tiled(
        **{key: getattr(source, key) for key in ("path", "index", "name", "robot", "instruction", "success")},
        length=len(steps),
        fps=source.fps / stride,
        cameras={_CAMERA: (HEIGHT, WIDTH)},
        state_dim=SLOT_SIZE,
        action_dim=SLOT_SIZE,
        source=source,
        order=order,
        stride=stride,
    )


def _config(dataset: Path) -> dict[str, Any]:
    """Return its experiment's settings. JSON is also YAML."""
    reading = {"num_frames": FRAMES, "dataset_path": [str(dataset)], "embodiment_override": _EMBODIMENT}
    reading |= {"timestep_interval_override": 1}
    return {
        "job": {"project": "dreamdojo", "group": "dreamavoid", "name": dataset.name},
        "model_parallel": {"context_parallel_size": 1},
        "model": {"config": {"state_t": 4, "net": {"action_dim": 384, "num_action_per_chunk": FRAMES - 1}}},
        "dataloader_train": {"batch_size": 4, "dataset": reading | {"data_split": "train"}},
        "dataloader_val": {"batch_size": 4, "dataset": reading | {"data_split": "val"}},
    }
