"""What `dreamavoid train` learns for one policy on one task."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from dreamavoid_gym.dreams.dreamdojo.client import DreamDojoWorld
from dreamavoid_gym.dreams.video import VideoWorld
from dreamavoid_gym.envs import BUILTIN_TASKS
from dreamavoid_gym.errors import DreamAvoidError
from dreamavoid_gym.evaluator.dreamers import LastFrameEvaluator, ProgressEvaluator
from dreamavoid_gym.evaluator.outcome import OutcomeEvaluator
from dreamavoid_gym.evaluator.pace import PaceEvaluator
from dreamavoid_gym.evaluator.pixel_dreamers import PixelProgressEvaluator, PixelSurvivalEvaluator, Viewer
from dreamavoid_gym.evaluator.survival import DreamlessEvaluator, SurvivalEvaluator
from dreamavoid_gym.interface import Interface
from dreamavoid_gym.policies.small import SmallPolicy
from dreamavoid_gym.settings import Settings
from dreamavoid_gym.storage import MANIFEST, read_models
from dreamavoid_gym.trigger.encoders import DinoEncoder, Encoder, SmallEncoder
from dreamavoid_gym.trigger.model import TriggerModel

_EVALUATORS = (ProgressEvaluator, LastFrameEvaluator, SurvivalEvaluator, DreamlessEvaluator, OutcomeEvaluator)
_IN_PIXELS = (VideoWorld, DreamDojoWorld, PixelProgressEvaluator, PixelSurvivalEvaluator)
MODEL_KINDS = (SmallEncoder, DinoEncoder, TriggerModel, SmallPolicy, PaceEvaluator, *_EVALUATORS, *_IN_PIXELS)


@dataclass(frozen=True)
class Checkpoint:
    """Frozen models with no episode state, so any number of wrappers may share one."""

    folder: Path
    interface: Interface
    settings: Settings
    encoder: Encoder
    trigger: TriggerModel
    evaluators: dict[str, Any]
    trained_for: dict[str, Any]  # The names of the environment and the policy.
    policies: dict[str, SmallPolicy] = field(default_factory=dict)  # Those of the controls.
    beats_base: bool = True  # False if `dreamavoid` was validated and did not.
    doubt: str = ""  # Why `dreamavoid` must not act, in one learned from recordings.

    @classmethod
    def load(cls, folder: str | Path) -> "Checkpoint":
        models, manifest = read_models(Path(folder), MODEL_KINDS)
        if not ("encoder" in models and "trigger" in models and isinstance(manifest.get("settings"), dict)):
            raise DreamAvoidError(
                f"{folder} holds {list(models)}; a checkpoint has an encoder, a trigger and settings."
            )
        encoder, trigger = models.pop("encoder"), models.pop("trigger")
        settings = Settings().updated(**manifest["settings"])
        policies = {name: models.pop(name) for name in list(models) if isinstance(models[name], SmallPolicy)}
        _connect_viewers(folder, models, encoder)
        names, validation = manifest.get("trained_for", {}), manifest.get("validation", {})
        if not (isinstance(names, dict) and isinstance(validation, dict)):
            raise DreamAvoidError(f"The checkpoint {folder} is damaged at {MANIFEST}: in trained_for or validation.")
        verdict = validation.get("beats_base", True) is True, validation.get("doubt", "")
        return cls(Path(folder), trigger.interface, settings, encoder, trigger, models, names, policies, *verdict)


def _connect_viewers(folder: str | Path, models: dict[str, Any], encoder: Encoder) -> None:
    """Take the world models out, and give each evaluator that watches video its own, or else the shared one."""
    worlds = {name: models.pop(name) for name in list(models) if isinstance(models[name], VideoWorld | DreamDojoWorld)}
    for name, evaluator in models.items():
        if isinstance(evaluator, Viewer):
            if not (world := worlds.get(f"{name}-world", worlds.get("world"))):
                raise DreamAvoidError(f"The {name} of {folder} watches video, but there is no world model.")
            evaluator.connect(world.placed() if isinstance(world, VideoWorld) else world, encoder)


def shipped_checkpoint(env_id: str, world_model: str = "latent") -> Path:
    """Return the folder of the checkpoint, with its `small` policy, that comes with a built-in task."""
    for task, builtin_id in BUILTIN_TASKS.items():
        if builtin_id == env_id:
            folder = Path(__file__).parent / "weights" / (task if world_model == "latent" else f"{task}-{world_model}")
            if not folder.is_dir():
                raise DreamAvoidError(f"No {world_model} checkpoint ships for {env_id}. `dreamavoid train` makes one.")
            return folder
    raise DreamAvoidError(f"No checkpoint ships for {env_id}, only for {', '.join(BUILTIN_TASKS.values())}.")
