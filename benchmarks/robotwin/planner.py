"""The motion planner of RoboTwin's expert: curobo, unless the user names another."""

import os
import pkgutil
import sys
from pathlib import Path

from benchmarks.robotwin.checkout import ROBOT, Checkout
from dreamavoid_gym.errors import DreamAvoidError
from dreamavoid_gym.libraries import require

PLANNER_VARIABLE = "ROBOTWIN_PLANNER"
# RoboTwin's own installer takes curobo's newest commit, which lacks the modules that RoboTwin imports.
CUROBO_COMMAND = (
    "git clone --branch v0.7.8 https://github.com/NVlabs/curobo && "
    "pip install --no-build-isolation warp-lang==1.12.0 -e ./curobo"
)


def other_planner() -> type | None:
    """Return the class that the user has put in the place of RoboTwin's `CuroboPlanner`, if any."""
    if not (name := os.environ.get(PLANNER_VARIABLE)):
        return None
    try:
        return pkgutil.resolve_name(name)
    except (AttributeError, ImportError, ValueError) as error:
        raise DreamAvoidError(f"Cannot load {PLANNER_VARIABLE}={name}, which must be MODULE:CLASS: {error}") from error


def check_planner() -> str:
    if other_planner():
        return f"{os.environ[PLANNER_VARIABLE]}, a stand-in for curobo"
    require("curobo.wrap.reacher.motion_gen", CUROBO_COMMAND)
    import torch

    if not torch.cuda.is_available():
        raise DreamAvoidError("RoboTwin's expert plans with curobo, which needs an NVIDIA GPU; torch finds none.")
    checkout = Checkout.find()
    for name in (f"{ROBOT}/curobo_left.yml", f"{ROBOT}/curobo_right.yml"):
        written = (checkout.root / name).is_file()
        if not (written and Path(checkout.read(name)["robot_cfg"]["kinematics"]["urdf_path"]).is_file()):
            raise DreamAvoidError(
                f"{name} is missing, or was written before the checkout moved. "
                f"Run `python script/update_embodiment_config_path.py` in {checkout.root}."
            )
    return f"curobo {sys.modules['curobo'].__version__}"
