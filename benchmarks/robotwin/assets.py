"""The meshes that RoboTwin downloads apart from its code. It prints a line for a missing one, and goes on."""

import ast
import re
from pathlib import Path
from xml.etree import ElementTree

from benchmarks.robotwin.checkout import ROBOT, Checkout
from dreamavoid_gym.errors import DreamAvoidError

OBJECTS = "assets/objects"
INDEXES = (f"{OBJECTS}/objaverse/list.json", f"{OBJECTS}/same.json")  # Read at import, whatever the task.
DOWNLOAD_COMMAND = "bash script/_download_assets.sh"
MESHES = (".glb", ".obj")
STAND_IN_NOTE = "assets/stand-ins.txt"


def robot_files(checkout: Checkout) -> list[Path]:
    """Return the robot's settings, URDF and meshes, or say how to get them."""
    settings = checkout.root / ROBOT / "config.yml"
    _require(checkout, [settings, *(checkout.root / name for name in INDEXES)])
    urdf = settings.parent / checkout.read(f"{ROBOT}/config.yml")["urdf_path"]
    _require(checkout, [urdf])
    meshes = sorted({urdf.parent / mesh.attrib["filename"] for mesh in ElementTree.parse(urdf).iter("mesh")})
    _require(checkout, meshes)
    return [settings, urdf, *meshes]


def object_files(checkout: Checkout, task: str) -> list[Path]:
    """Return the files of every object that the task's source names, or say how to get them."""
    nodes = ast.walk(ast.parse(checkout.task_file(task).read_bytes()))
    texts = {str(node.value) for node in nodes if isinstance(node, ast.Constant)}
    files: list[Path] = []
    for name in sorted(text for text in texts if re.fullmatch(r"\d{3}_[\w-]+", text)):
        folder = checkout.root / OBJECTS / name
        meshes = sorted(path for path in folder.rglob("[!.]*") if path.suffix in MESHES)
        sizes = sorted(folder.rglob("model_data*.json"))  # Without these, RoboTwin quietly leaves a mesh unscaled.
        if not (meshes and sizes):
            raise _incomplete(checkout, f"{task} needs the meshes and model_data files in {folder}")
        files += meshes + sizes
    return files


def stand_ins(checkout: Checkout) -> str:
    """Return the note left by whoever put other files in the published ones' place."""
    note = checkout.root / STAND_IN_NOTE
    return note.read_text("utf-8").strip() if note.is_file() else ""


def _require(checkout: Checkout, paths: list[Path]) -> None:
    if missing := next((path for path in paths if not path.is_file()), None):
        raise _incomplete(checkout, f"there is no {missing}")


def _incomplete(checkout: Checkout, problem: str) -> DreamAvoidError:
    return DreamAvoidError(
        f"RoboTwin's assets are incomplete: {problem}. Run `{DOWNLOAD_COMMAND}` in {checkout.root}, "
        "which fetches the Hugging Face dataset TianxingChen/RoboTwin2.0."
    )
