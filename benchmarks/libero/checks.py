"""What LIBERO needs."""

from importlib import metadata
from pathlib import Path

from benchmarks.libero.assets import find_assets
from dreamavoid_gym.envs.gl import renderer_name
from dreamavoid_gym.libraries import installed_versions

USUAL_POLICY = "ws://127.0.0.1:8000"
START_SERVER = (
    "dreamavoid serve --policy openpi:pi05_libero:gs://openpi-assets/checkpoints/pi05_libero   (in openpi's "
    "environment; its own scripts/serve_policy.py --env LIBERO also works, without SDE candidates)"
)

# Later MuJoCo releases darken the floor and move objects, and our control loop mirrors this robosuite's.
VERSIONS = {"hf-libero": "==0.1.6", "robosuite": "==1.4.0", "mujoco": "==3.3.2"}
INSTALL_COMMAND = "pip install " + " ".join(name + wanted for name, wanted in VERSIONS.items())


def check_versions() -> str:
    found = installed_versions("LIBERO", VERSIONS, f"Run: {INSTALL_COMMAND}")
    return ", ".join(f"{name} {version}" for name, version in found.items())


def assets_folder() -> str:
    return str(find_assets(Path(str(metadata.distribution("hf-libero").locate_file("libero/libero")))))


CHECKS = {"versions": check_versions, "renderer": renderer_name, "assets": assets_folder}
