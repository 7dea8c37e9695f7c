"""What a training folder may hold before work in it starts or resumes."""

from pathlib import Path

from safetensors import SafetensorError, safe_open

from dreamavoid_gym.errors import DreamAvoidError
from dreamavoid_gym.evaluation.checkpoint_files import checkpoint_files
from dreamavoid_gym.evaluation.record import read_record
from dreamavoid_gym.files import is_whole_json, remove
from dreamavoid_gym.learning.recipe import Recipe

RECORD = "training.json"
OWN_FOLDERS = (
    "checkpoint",
    "demonstrations",
    "rollouts",
    "exploration",
    "validation",
    "fine-tuning",
    "rounds",
    "scratch",
)
_NETWORKS = "networks-2"  # Counts up when a network that training makes changes its shape.


def check_not_taken(out: Path) -> None:
    taken = [name for name in OWN_FOLDERS if (out / name).exists()]
    if taken and not (out / RECORD).exists():
        raise DreamAvoidError(f"{out} already has {', '.join(taken)}, which training writes. Choose another --out.")


def check_not_older(record: Path, recipe: Recipe, finished: bool) -> None:
    stored = read_record(record)
    if "data" in stored:
        raise DreamAvoidError(f"{record.parent} holds training from recordings. Choose another --out.")
    if stored and "simulator_state" not in stored and not (finished and recipe.simulator_state):
        raise DreamAvoidError(f"{record.parent} was begun with the recipe of release 0.1.0. Choose another --out.")


def drop_outdated(scratch: Path) -> None:
    """Fits that an earlier release left unfinished are of other networks. They are made again; episodes stay."""
    if not (scratch / _NETWORKS).exists():
        for path in [path for name in ("dreamavoid", "no-dream", "round") for path in scratch.glob(f"{name}-*")]:
            remove(path)  # The policy stays, as it is the one that played the episodes.
        scratch.mkdir(exist_ok=True)
        (scratch / _NETWORKS).touch()


def drop_damaged(scratch: Path) -> None:
    """Remove the snapshots and interim checkpoints that were cut short, so that they are made again."""
    for path in [*scratch.glob("*.safetensors"), *scratch.glob("*/checkpoint")]:
        if not all(map(_is_whole, checkpoint_files(path) if path.is_dir() else [path])):
            remove(path)


def _is_whole(path: Path) -> bool:
    if path.suffix == ".json":
        return is_whole_json(path)
    try:
        with safe_open(path, "pt"):
            return True
    except SafetensorError:
        return False
