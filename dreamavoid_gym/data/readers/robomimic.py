"""robomimic's HDF5, with an episode in each data/demo_N, and LIBERO's, read as `benchmarks.libero` shows a scene."""

import json
import re
from pathlib import Path
from typing import Any

import h5py
import numpy as np

from dreamavoid_gym.data.readers.damage import DatasetError
from dreamavoid_gym.data.readers.findings import Findings
from dreamavoid_gym.data.readers.hdf5 import Hdf5Recording, View
from dreamavoid_gym.data.readers.hdf5_arrays import stated, stated_success, values_of

ROBOSUITE_FPS = 20
_LIBERO_CAMERAS = {"agentview_rgb": "front", "eye_in_hand_rgb": "wrist"}
_LIBERO_STATE = ["obs/ee_states", "obs/gripper_states"]
_ARM_STATE = ("eef_pos", "eef_quat", "gripper_qpos")


class LiberoRecording(Hdf5Recording):
    format = "LIBERO HDF5"


class RobomimicRecording(Hdf5Recording):
    format = "robomimic HDF5"


def read_robomimic(data: h5py.Group, path: Path, found: Findings) -> None:
    stated_fps = _json(data, "env_args").get("env_kwargs", {}).get("control_freq")
    fps = found.rate(stated_fps, ROBOSUITE_FPS, "These LIBERO or robomimic")
    if len(data) < (expected := stated(data, "num_demos") or 1):
        found.problems.append(f"{path}: holds {len(data)} episodes, but should hold {expected}.")
    for position, key in enumerate(sorted(data, key=lambda key: (len(key), key))):
        index = int(number[1]) if (number := re.fullmatch(r"demo_(\d+)", key)) else position
        with found.attempt(where := f"{path}, episode {index}"):
            demo = data[key]
            if "obs" not in demo:
                raise DatasetError(f"{where}: has no observations. robomimic's dataset_states_to_obs.py adds them.")
            libero = any(key in demo["obs"] for key in ("ee_states", *_LIBERO_CAMERAS))
            kind, layout = (LiberoRecording, _libero) if libero else (RobomimicRecording, _robomimic)
            facts = layout(demo, path, where)
            facts |= {"name": f"{path.stem}-{key}", "success": _success(demo, where)}
            found.recordings.append(kind.describe(demo, path, index, found, action="actions", fps=fps, **facts))


def _libero(demo: h5py.Group, path: Path, where: str) -> dict[str, Any]:
    """LIBERO's own files keep the observation that followed each action. Regenerated ones have no `problem_info`."""
    problem = _json(demo.parent, "problem_info")
    turn = (1 if stated(demo.parent, "macros_image_convention") == "opencv" else -1, -1)
    cameras = {key: _LIBERO_CAMERAS.get(key, key.removesuffix("_rgb")) for key in demo["obs"] if key.endswith("_rgb")}
    from_name = re.sub(r"^.*SCENE\d+_|_demo$", "", path.stem).replace("_", " ")
    return {
        "states": _LIBERO_STATE,
        "views": {name: View(f"obs/{key}", turn=turn) for key, name in cameras.items()},
        "acts_a_row_later": bool(problem),
        "instruction": "".join(problem.get("language_instruction", from_name)).strip('"'),
    }


def _robomimic(demo: h5py.Group, path: Path, where: str) -> dict[str, Any]:
    """The state is each arm's hand and fingers: `object` is the simulator's knowledge, which a robot lacks."""
    keys = list(demo["obs"])
    arms = [key.removesuffix("eef_pos") for key in keys if re.fullmatch(r"(robot\d+_(\w+_)?)?eef_pos", key)]
    states = [f"obs/{arm}{part}" for arm in arms for part in _ARM_STATE if arm + part in keys]
    if not states:
        raise DatasetError(f"{where}: has no obs/robot0_eef_pos for a state, only {keys}.")
    cameras = [key for key in keys if key.endswith("_image") or demo["obs"][key].shape[3:] == (3,)]
    views = {key: View(f"obs/{key}") for key in cameras}
    return {"states": states, "views": views, "instruction": _json(demo, "ep_meta").get("lang") or ""}


def _success(demo: h5py.Group, where: str) -> bool | None:
    """A sparse reward is 1 where the task is solved. `dones` may only mark the end."""
    if (verdict := stated_success(demo, where)) is not None or "rewards" not in demo:
        return verdict
    rewards = values_of(demo, "rewards")
    return bool(rewards.any()) if np.isin(rewards, (0, 1)).all() else None


def _json(group: h5py.Group, key: str) -> dict[str, Any]:
    return json.loads(stated(group, key) or "{}")
