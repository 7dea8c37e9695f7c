"""What SimplerEnv needs."""

import functools
import importlib
import warnings
from importlib import metadata
from pathlib import Path

from packaging.specifiers import SpecifierSet

from benchmarks.simplerenv.assets import check_folder
from benchmarks.simplerenv.renderer import vulkan_device
from benchmarks.simplerenv.tasks import TASKS, simulator_name
from dreamavoid_gym.envs.gl import load_triton_first
from dreamavoid_gym.errors import DreamAvoidError

USUAL_POLICY = "tcp://127.0.0.1:5555"
START_SERVER = (
    "python gr00t/eval/run_gr00t_server.py --model-path nvidia/GR00T-N1.6-bridge --embodiment-tag OXE_WIDOWX "
    "--host 127.0.0.1   (in Isaac-GR00T's environment; for the Fractal tasks, nvidia/GR00T-N1.6-fractal and OXE_GOOGLE)"
)

# SAPIEN 3 is another simulator. 2.2.2 segfaults with numpy 2, and imports pkg_resources, which setuptools has dropped.
VERSIONS = {"sapien": "==2.2.2", "numpy": "<2", "setuptools": "<81"}
INSTALL_COMMAND = "pip install " + " ".join(f"'{name}{wanted}'" for name, wanted in VERSIONS.items())
FORK_HINT = (
    "Check out github.com/youliangtan/SimplerEnv with its submodule, then: "
    "pip install -e SimplerEnv -e SimplerEnv/ManiSkill2_real2sim 'numpy<2'"
)


def check_versions() -> str:
    found = {}
    for name, wanted in VERSIONS.items():
        try:
            found[name] = metadata.version(name)
        except metadata.PackageNotFoundError:
            found[name] = ""
        if not (found[name] and found[name] in SpecifierSet(wanted)):
            raise DreamAvoidError(
                f"SimplerEnv needs {name}{wanted}, but {found[name] or 'none'} is installed. "
                f"On Python 3.10 or 3.11, run: {INSTALL_COMMAND}\nIt also needs its fork. {FORK_HINT}"
            )
    return f"sapien {found['sapien']}, numpy {found['numpy']}"


def check_renderer() -> str:
    return vulkan_device().name


def check_fork() -> str:
    """Upstream's packages have the same names and versions, but lack three tasks and the hand's pose."""
    load_triton_first()
    try:
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "pkg_resources")
            known = importlib.import_module("simpler_env").ENVIRONMENT_MAP
            agent = importlib.import_module("mani_skill2_real2sim.agents.base_agent").BaseAgent
    except (ImportError, AttributeError) as error:
        raise DreamAvoidError(f"Cannot import SimplerEnv: {error}\n{FORK_HINT}") from error
    lacking = [name for name in map(simulator_name, TASKS) if name not in known]
    if lacking := lacking + ([] if hasattr(agent, "ee_pose") else ["the hand's pose"]):
        raise DreamAvoidError(f"This SimplerEnv is not the fork: it lacks {', '.join(lacking)}. {FORK_HINT}")
    return f"ManiSkill2_real2sim {_commit()}"


def check_assets() -> str:
    return check_folder(importlib.import_module("mani_skill2_real2sim").ASSET_DIR)


CHECKS = {"versions": check_versions, "renderer": check_renderer, "fork": check_fork, "assets": check_assets}


@functools.cache
def findings() -> dict[str, str]:
    return {name: check() for name, check in CHECKS.items()}


def _commit() -> str:
    package = importlib.import_module("mani_skill2_real2sim")
    if not Path(package.PACKAGE_DIR.parent, ".git").exists():
        return "outside git"
    return package.get_commit_info()["commit_id"][:12]
