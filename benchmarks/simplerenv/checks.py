"""What SimplerEnv needs."""

import functools
import hashlib
import importlib
import warnings
from importlib import metadata

from benchmarks.simplerenv.assets import check_folder
from benchmarks.simplerenv.renderer import vulkan_device
from benchmarks.simplerenv.tasks import TASKS, simulator_name
from dreamavoid_gym.envs.gl import load_triton_first
from dreamavoid_gym.errors import DreamAvoidError
from dreamavoid_gym.libraries import installed_versions

USUAL_POLICY = "tcp://127.0.0.1:5555"
START_SERVER = (
    "python gr00t/eval/run_gr00t_server.py --model-path nvidia/GR00T-N1.6-bridge --embodiment-tag OXE_WIDOWX "
    "--host 127.0.0.1   (in Isaac-GR00T's environment; for the Fractal tasks, nvidia/GR00T-N1.6-fractal and OXE_GOOGLE)"
)

# SAPIEN 3 is another simulator. 2.2.2 segfaults with numpy 2, and imports pkg_resources, which setuptools has dropped.
VERSIONS = {"sapien": "==2.2.2", "numpy": "<2", "setuptools": "<81"}
INSTALL = (
    "On Linux with Python 3.10 or 3.11, run:\n"
    "  git clone --recurse-submodules https://github.com/youliangtan/SimplerEnv\n"
    "  pip install -e SimplerEnv -e SimplerEnv/ManiSkill2_real2sim "
    + " ".join(f"'{name}{wanted}'" for name, wanted in VERSIONS.items())
)
_COMMITS = {"6704d6ce0cc3": "c2a9e87"}  # By the digest of their Python files, which also shows a local edit.


def check_versions() -> str:
    found = installed_versions("SimplerEnv", VERSIONS, INSTALL)
    return f"sapien {found['sapien']}, numpy {found['numpy']}"


def check_renderer() -> str:
    device = vulkan_device()
    return device.name + ("" if device.traces_rays else ", which cannot trace rays")


def check_fork() -> str:
    """Upstream's packages have the same names and versions, but lack three tasks and the hand's pose."""
    load_triton_first()
    try:
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "pkg_resources")
            known = importlib.import_module("simpler_env").ENVIRONMENT_MAP
            agent = importlib.import_module("mani_skill2_real2sim.agents.base_agent").BaseAgent
    except (ImportError, AttributeError) as error:
        raise DreamAvoidError(f"Cannot import SimplerEnv: {error}\n{INSTALL}") from error
    lacking = [name for name in map(simulator_name, TASKS) if name not in known]
    if lacking := lacking + ([] if hasattr(agent, "ee_pose") else ["the hand's pose"]):
        raise DreamAvoidError(f"This SimplerEnv is not the fork: it lacks {', '.join(lacking)}. {INSTALL}")
    planner = metadata.version("ruckig")  # It shapes the Google robot's moves, and the fork does not pin it.
    return f"ManiSkill2_real2sim {_revision()}, ruckig {planner}"


def check_assets() -> str:
    return check_folder(importlib.import_module("mani_skill2_real2sim").ASSET_DIR)


CHECKS = {"versions": check_versions, "renderer": check_renderer, "fork": check_fork, "assets": check_assets}


@functools.cache
def findings() -> dict[str, str]:
    return {name: check() for name, check in CHECKS.items()}


def _revision() -> str:
    sources = sorted(importlib.import_module("mani_skill2_real2sim").PACKAGE_DIR.rglob("*.py"))
    digest = hashlib.sha256(b"".join(path.read_bytes() for path in sources)).hexdigest()[:12]
    return _COMMITS.get(digest, f"with untested code (digest {digest})")
