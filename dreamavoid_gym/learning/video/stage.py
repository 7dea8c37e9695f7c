"""`--world-model`: a second checkpoint in a finished training folder, whose evaluators judge video.

It keeps the first one's policy, encoder, trigger and perception, and learns from the same episodes.
"""

import shutil
import sys
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import torch

from dreamavoid_gym.checkpoint import Checkpoint
from dreamavoid_gym.data.episode import Episode
from dreamavoid_gym.dreams.dreamdojo.client import DreamDojoWorld
from dreamavoid_gym.dreams.sizes import from_diffusers
from dreamavoid_gym.errors import DreamAvoidError
from dreamavoid_gym.evaluation.record import claim_folder
from dreamavoid_gym.evaluator.survival import SurvivalEvaluator
from dreamavoid_gym.interface import Interface
from dreamavoid_gym.learning import tuning
from dreamavoid_gym.learning.foundation import reader_for
from dreamavoid_gym.learning.recipe import VIDEO_OPTIONS, Recipe
from dreamavoid_gym.learning.validation import Arena, Contender
from dreamavoid_gym.learning.video.viewers import train_progress_viewer, train_survival_viewer
from dreamavoid_gym.learning.video.worlds import train_worlds
from dreamavoid_gym.learning.workshop import Workshop
from dreamavoid_gym.policies.loading import POLICY_FOLDER, load_small

REDRAW_CANDIDATES = 16  # Each costs a video.


def check_world_model(recipe: Recipe, interface: Interface) -> None:
    """Refuse a missing library or server before any episode is recorded."""
    if recipe.world_model == "video":
        from_diffusers()
    elif recipe.world_model != "latent":
        _ = DreamDojoWorld(interface, recipe.world_model).layout


def taught_episodes(folder: Path, demonstrations: int) -> tuple[list[Path], list[Path]]:
    """Return the demonstrations and the rollouts that a training folder's checkpoint learned from."""
    shown, *rollouts = (sorted((folder / kind).glob("*.npz")) for kind in ("demonstrations", "rollouts", "exploration"))
    successes = [path for path in shown if Episode.load(path, images=False).success]
    return successes[:demonstrations], [path for paths in rollouts for path in paths]


def train_video_checkpoint(shop: Workshop, metadata: Mapping) -> Path:
    """Return the checkpoint in `shop.out`, which lies inside the training folder."""
    recipe, folder, checkpoint = shop.recipe, shop.out.parent, shop.out / "checkpoint"
    names = ("dreamed_episodes", *(VIDEO_OPTIONS if recipe.world_model == "video" else ()))
    latent, (demonstrations, rollouts) = Checkpoint.load(folder / "checkpoint"), taught_episodes(folder, recipe.demonstrations)
    if not (checkpoint.exists() or (demonstrations and rollouts)):
        raise DreamAvoidError(f"Video dreams are learned from the episodes in {folder}, but they are gone.")
    claim_folder(shop.out / "dreaming.json", {name: getattr(recipe, name) for name in names})
    if not checkpoint.exists():
        shop.policy = load_small(latent.folder) if (latent.folder / POLICY_FOLDER).is_dir() else None
        with torch.random.fork_rng(devices=[]):
            models = _models(shop, latent, demonstrations, rollouts, metadata)
        settings = replace(latent.settings, redraw_candidates=min(latent.settings.redraw_candidates, REDRAW_CANDIDATES))
        contender = Contender(shop.draft("video", models, settings), settings)
        seeds = shop.seeds("validation")[recipe.validations :][: recipe.verdicts]
        evidence = tuning.final_verdict(Arena(shop.setup, shop.workers), contender, seeds)
        shop.publish(checkpoint, models, settings, validation=evidence)
        doubt = "" if evidence["beats_base"] else " That is no clear gain, so dreamavoid will leave the policy alone."
        print(f"Successes in {evidence['episodes']} validation episodes: {evidence['successes']}.{doubt}", file=sys.stderr)
    shutil.rmtree(shop.out / "scratch", ignore_errors=True)
    return checkpoint


def _models(
    shop: Workshop, latent: Checkpoint, demonstrations: list[Path], rollouts: list[Path], metadata: Mapping
) -> dict[str, Any]:
    recipe, encoder, steps = shop.recipe, latent.encoder, shop.recipe.evaluator_steps
    if not isinstance(eyes := latent.evaluators["dreamavoid"], SurvivalEvaluator):
        raise DreamAvoidError(f"{latent.folder} was trained by release 0.1.0. Train into another --out.")
    models: dict[str, Any] = {"encoder": encoder, "trigger": latent.trigger}
    models |= {name: latent.evaluators[name] for name in ("gpc-rank", "no-dream") if name in latent.evaluators}
    if recipe.world_model == "video":
        worlds = train_worlds(shop.trainer, latent.interface, demonstrations, rollouts, recipe)
        models["da-vanilla-world"], models["world"] = (world.eval() for world in worlds)
    else:
        models["world"] = DreamDojoWorld(latent.interface, recipe.world_model)
    world, reader = models["world"], reader_for(encoder, recipe, metadata, demonstrations)
    taught, dreamed = reader.read(demonstrations), rollouts[-(recipe.dreamed_episodes or len(rollouts)) :]
    first, every = models.get("da-vanilla-world", world), (demonstrations + dreamed, reader.read(dreamed, taught))
    vanilla = train_progress_viewer(shop.trainer("da-vanilla"), first, encoder, demonstrations, taught, steps)
    models["da-vanilla"] = vanilla
    models["da-abl"] = train_progress_viewer(shop.trainer("da-abl"), world, encoder, *every, steps, vanilla)
    models["dreamavoid"] = train_survival_viewer(shop.trainer("dreamavoid"), world, encoder, *every, steps, eyes)
    return latent.policies | models
