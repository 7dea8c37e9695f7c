"""What RoboTwin needs."""

import functools
import os
import pkgutil
import re
import subprocess
import sys
from importlib import metadata
from pathlib import Path

from packaging.specifiers import SpecifierSet

from benchmarks.robotwin.assets import robot_files, stand_ins
from benchmarks.robotwin.checkout import ROBOT, Checkout
from dreamavoid_gym.errors import DreamAvoidError
from dreamavoid_gym.policies.libraries import require

USUAL_POLICY = "ws://127.0.0.1:8000"
START_SERVER = (
    "dreamavoid serve --policy openpi:CONFIG:DIR   (in openpi's environment, with an ALOHA checkpoint fine-tuned on "
    "RoboTwin; its own scripts/serve_policy.py also works, without SDE candidates)"
)

# SAPIEN is the physics and the images, and mplib times every action. Both are built against numpy 1.
VERSIONS = {"sapien": "==3.0.0b1", "mplib": "==0.2.1", "numpy": "<2"}
INSTALL_COMMAND = "pip install " + " ".join(f"'{name}{wanted}'" for name, wanted in VERSIONS.items())
PLANNER_VARIABLE = "ROBOTWIN_PLANNER"
CUROBO_HINT = (
    "git clone --branch v0.7.8 https://github.com/NVlabs/curobo && pip install --no-build-isolation -e ./curobo"
)
VULKAN_HINT = (
    "Install your GPU's Vulkan driver and libvulkan1 (in a container, NVIDIA_DRIVER_CAPABILITIES must include "
    "graphics). Without a GPU, point VK_ICD_FILENAMES at the lvp_icd file of conda-forge's mesa-lavapipe."
)
VULKAN_SECONDS = 60
NO_RAY_TRACING = "without ray tracing"
_VULKAN_PROBE = "import sapien; sapien.render.SapienRenderer(); print(sapien.render.get_device_summary())"


def check_checkout() -> str:
    checkout = Checkout.find()
    checkout.clean_setting()
    return f"{checkout.root} ({checkout.commit()})"


def check_versions() -> str:
    for name, wanted in VERSIONS.items():
        try:
            found = metadata.version(name)
        except metadata.PackageNotFoundError:
            raise DreamAvoidError(f"RoboTwin needs {name}, which is not installed. Run: {INSTALL_COMMAND}") from None
        if not SpecifierSet(wanted).contains(found, prereleases=True):
            raise DreamAvoidError(f"RoboTwin needs {name}{wanted}, but {found} is installed. Run: {INSTALL_COMMAND}")
    return ", ".join(f"{name} {metadata.version(name)}" for name in VERSIONS)


def check_assets() -> str:
    checkout = Checkout.find()
    robot_files(checkout)
    return f"stand-ins: {note}" if (note := stand_ins(checkout)) else str(checkout.root / "assets")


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
    require("curobo.wrap.reacher.motion_gen", CUROBO_HINT)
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


@functools.cache
def check_renderer() -> str:
    """Return the Vulkan devices. Asks in another process, because a bad driver can crash the one that opens it."""
    try:
        done = subprocess.run(
            [sys.executable, "-W", "ignore", "-c", _VULKAN_PROBE],
            capture_output=True,
            text=True,
            timeout=VULKAN_SECONDS,
        )
    except subprocess.TimeoutExpired:
        raise DreamAvoidError(f"Vulkan did not start within {VULKAN_SECONDS} s. {VULKAN_HINT}") from None
    if done.returncode:
        cause = done.stderr.strip().rpartition("\n")[2] or f"exit code {done.returncode}"
        raise DreamAvoidError(f"SAPIEN cannot start its Vulkan renderer ({cause}). {VULKAN_HINT}")
    devices = re.findall(r"GPU: (.+)\s+Supported: 1[^G]*?rayTrace: +(\d)", done.stdout)
    return "; ".join(name if traces == "1" else f"{name} {NO_RAY_TRACING}" for name, traces in dict.fromkeys(devices))


def check_ray_tracing() -> None:
    devices = check_renderer()
    if all(device.endswith(NO_RAY_TRACING) for device in devices.split("; ")):
        raise DreamAvoidError(
            f"RoboTwin's images are ray traced, but Vulkan offers {devices}. Update the driver, or use --raster."
        )


CHECKS = {
    "checkout": check_checkout,
    "versions": check_versions,
    "assets": check_assets,
    "planner": check_planner,
    "renderer": check_renderer,
}
