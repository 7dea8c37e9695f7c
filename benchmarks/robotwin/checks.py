"""What RoboTwin needs."""

import os
from collections.abc import Callable, Collection
from importlib.util import find_spec

from benchmarks.robotwin.assets import DOWNLOAD_COMMAND, object_files, robot_files, stand_ins
from benchmarks.robotwin.checkout import CHECKOUT_VARIABLE, CLONE_COMMAND, Checkout
from benchmarks.robotwin.planner import CUROBO_COMMAND, check_planner
from benchmarks.robotwin.renderer import check_renderer
from benchmarks.robotwin.tasks import PAPER_STEP_LIMITS
from dreamavoid_gym.errors import DreamAvoidError
from dreamavoid_gym.libraries import installed_versions

USUAL_POLICY = "ws://127.0.0.1:8000"
START_SERVER = (
    "dreamavoid serve --policy openpi:CONFIG:DIR   (in openpi's environment, with an ALOHA checkpoint fine-tuned on "
    "RoboTwin; its own scripts/serve_policy.py also works, without SDE candidates)"
)

# SAPIEN is the physics and the images, and mplib times every action. Both are built against numpy 1.
VERSIONS = {"sapien": "==3.0.0b1", "mplib": "==0.2.1", "numpy": "<2"}
# What RoboTwin imports, and what SAPIEN imports without declaring it.
MODULES = {name: name for name in ("h5py", "imageio", "open3d", "six", "toppra", "transforms3d", "trimesh")} | {
    "cv2": "opencv-python",
    "pkg_resources": "'setuptools<81'",
    "yaml": "pyyaml",
}
_PINS = [f"'{name}{wanted}'" for name, wanted in VERSIONS.items()]
# transformers has the trigger's encoder, and brings the client that downloads the assets.
INSTALL_COMMAND = " ".join(["pip install", *_PINS, *MODULES.values(), "transformers"])


def check_checkout() -> str:
    if not os.environ.get(CHECKOUT_VARIABLE):
        steps = [CLONE_COMMAND, INSTALL_COMMAND, CUROBO_COMMAND, f"(cd RoboTwin && {DOWNLOAD_COMMAND})"]
        raise DreamAvoidError(
            "\n  ".join([f"{CHECKOUT_VARIABLE} is not set. To install RoboTwin 2.0, with an NVIDIA GPU:", *steps])
            + f'\n  export {CHECKOUT_VARIABLE}="$PWD/RoboTwin"'
        )
    checkout = Checkout.find()
    checkout.clean_setting()
    return f"{checkout.root} ({checkout.commit()})"


def check_versions() -> str:
    found = installed_versions("RoboTwin", VERSIONS, f"Run: {INSTALL_COMMAND}")
    if missing := [module for module in MODULES if not find_spec(module)]:
        raise DreamAvoidError(f"RoboTwin cannot import {', '.join(missing)}. Run: {INSTALL_COMMAND}")
    return ", ".join(f"{name} {version}" for name, version in found.items())


def check_robot() -> str:
    checkout = Checkout.find()
    robot_files(checkout)
    return f"stand-ins: {note}" if (note := stand_ins(checkout)) else "aloha-agilex"


def check_tasks(tasks: Collection[str] = tuple(PAPER_STEP_LIMITS)) -> str:
    """Look at all of them now, so that the last one's trouble does not wait for the others' training."""
    checkout = Checkout.find()
    for task in tasks:
        checkout.step_limit(task), object_files(checkout, task)
    return f"step limits and objects of {', '.join(tasks)}"


CHECKS: dict[str, Callable[[], str]] = {
    "checkout": check_checkout,
    "versions": check_versions,
    "robot": check_robot,
    "renderer": check_renderer,
    "planner": check_planner,
    "tasks": check_tasks,
}
