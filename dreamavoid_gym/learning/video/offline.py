"""`--world-model` with `--data`. Every process trains the video model, and the first then trains its evaluators."""

import shutil
import sys
from collections.abc import Callable
from dataclasses import asdict
from pathlib import Path
from typing import Any

from dreamavoid_gym.checkpoint import Checkpoint
from dreamavoid_gym.evaluator.pixel_dreamers import PixelSurvivalEvaluator
from dreamavoid_gym.files import read_json, whole
from dreamavoid_gym.learning.fit import Trainer
from dreamavoid_gym.learning.offline import held_out
from dreamavoid_gym.learning.offline.study import Study
from dreamavoid_gym.learning.recipe import Recipe
from dreamavoid_gym.learning.video.material import from_recordings, recorded_memories
from dreamavoid_gym.learning.video.stage import video_settings
from dreamavoid_gym.learning.video.viewers import train_viewers, watch
from dreamavoid_gym.learning.video.worlds import train_worlds
from dreamavoid_gym.storage import CHECKPOINT_FORMAT, MANIFEST, write_models


def add_video_checkpoint(
    trainer: Callable[[str], Trainer], study: Study, home: Path, recipe: Recipe, seed: int, crew: Any
) -> None:
    latent, material = Checkpoint.load(home.with_name("checkpoint")), from_recordings(study, recipe.video_episodes)
    worlds = train_worlds(latent.interface, material, recipe, home / "scratch", seed)
    crew.end_training()
    if not crew.is_main_process:
        return
    models = train_viewers(trainer, latent, worlds, material, recipe.evaluator_steps)
    evidence = read_json(latent.folder / MANIFEST, CHECKPOINT_FORMAT)["validation"]
    if isinstance(evaluator := models["dreamavoid"], PixelSurvivalEvaluator):
        ranking = held_out.judge_evaluator(
            evaluator, study, lambda take, tables: watch(evaluator, recorded_memories(study, [take], tables), tables[1])
        )
        evidence |= {"ranking": ranking, "doubt": held_out.doubt(ranking, has_failures=True)}
    with whole(home / "checkpoint") as draft:
        notes = {"trained_for": latent.trained_for, "validation": evidence}
        write_models(draft, models, settings=asdict(video_settings(latent.settings)), **notes)
    shutil.rmtree(home / "scratch", ignore_errors=True)
    print(f"With video dreams: {held_out.summary(evidence)}", file=sys.stderr)
