"""What `dreamavoid diagnose` is pointed at."""

from dataclasses import dataclass, fields, replace
from pathlib import Path

from dreamavoid_gym.checkpoint import Checkpoint
from dreamavoid_gym.errors import DreamAvoidError
from dreamavoid_gym.evaluation.record import read_record
from dreamavoid_gym.evaluation.setup import Setup, Task
from dreamavoid_gym.learning.folder import RECORD
from dreamavoid_gym.learning.recipe import Recipe
from dreamavoid_gym.storage import MANIFEST


@dataclass(frozen=True)
class Subject:
    """A training folder, or a checkpoint alone, for which the default recipe has to stand in."""

    folder: Path
    is_training: bool
    setup: Setup
    checkpoint: Checkpoint
    recipe: Recipe
    seed: int

    @classmethod
    def open(cls, folder: Path) -> "Subject":
        is_training = (folder / RECORD).is_file()
        if not (is_training or (folder / MANIFEST).is_file()):
            problem = f"has neither a {RECORD} nor a {MANIFEST}" if folder.is_dir() else "is not a folder"
            raise DreamAvoidError(f"{folder} {problem}. Give the --out of `dreamavoid train`, or a checkpoint.")
        if is_training and not (folder / "checkpoint").exists():
            raise DreamAvoidError(f"Training in {folder} has not finished. Repeat its command to resume it.")
        checkpoint = Checkpoint.load(folder / "checkpoint" if is_training else folder)
        record = read_record(folder / RECORD) if is_training else checkpoint.trained_for
        env, options, policy = (record.get(key) for key in ("env", "options", "policy"))
        if not (isinstance(env, str) and isinstance(options, dict) and isinstance(policy, str)):
            raise DreamAvoidError(f"{folder} does not say which environment and policy it was trained for.")
        recipe = Recipe(**{field.name: record[field.name] for field in fields(Recipe) if field.name in record})
        trigger = checkpoint.trigger.config
        recipe = replace(recipe, trigger_frames=trigger["frames"], trigger_stride=trigger["stride"])
        setup = Setup(Task(env, env, options), policy, checkpoint.folder)
        return cls(folder, is_training, setup, checkpoint, recipe, record.get("seed", 0))

    def episodes(self, kind: str) -> list[Path]:
        return sorted((self.folder / kind).glob("*.npz")) if self.is_training else []
