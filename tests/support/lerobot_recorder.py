"""Recording with LeRobot itself. Run as a script under release 0.3, it writes v2.1 and opens our v2.1."""

import sys
from pathlib import Path

import numpy as np
from lerobot.datasets.lerobot_dataset import CODEBASE_VERSION, LeRobotDataset
from recorded import clip, numbers

LENGTHS, FILMED = (7, 12, 9), (64, 96)
FEATURES = {
    "observation.images.top": {"dtype": "video", "shape": (*FILMED, 3), "names": ["height", "width", "channels"]},
    "observation.images.wrist": {"dtype": "image", "shape": (3, 32, 48), "names": ["channels", "height", "width"]},
    "observation.state": {"dtype": "float32", "shape": (3,), "names": ["x", "y", "gripper"]},
    "action": {"dtype": "float32", "shape": (2,), "names": None},
    "next.success": {"dtype": "bool", "shape": (1,), "names": None},
}


def columns(index):
    length = LENGTHS[index]
    success = np.arange(length)[:, None] == 8
    values = clip(length, index, FILMED), clip(length, index), numbers(length, 3, index), numbers(length, 2), success
    return dict(zip(FEATURES, values, strict=True))


def record(root):
    old = CODEBASE_VERSION == "v2.1"
    dataset = LeRobotDataset.create("lab/plug", 30, root=root, features=FEATURES, robot_type="so100")
    for index, length in enumerate(LENGTHS):
        for step in range(length):
            frame, task = {key: values[step] for key, values in columns(index).items()}, f"task {index % 2}"
            dataset.add_frame(frame, task) if old else dataset.add_frame(frame | {"task": task})
        dataset.save_episode()
    if not old:
        dataset.finalize()
    return root


if __name__ == "__main__":
    folder = Path(sys.argv[1])
    record(folder / "theirs")
    items = LeRobotDataset("lab/ours", folder / "images")
    assert len(LeRobotDataset("lab/ours", folder / "videos")) == len(items)
    np.savez(folder / "items.npz", **{key: [items[row][key] for row in range(len(items))] for key in items[0]})
