"""`--world-model`: a second checkpoint in a finished training folder, whose evaluators judge video.

It keeps the first one's policy, encoder, trigger and perception, and learns from the same episodes.
"""

import shutil
import sys
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

import torch

from dreamavoid_gym.checkpoint import Checkpoint
from dreamavoid_gym.data.episode import Episode
from dreamavoid_gym.errors import DreamAvoidError
from dreamavoid_gym.evaluation.record import claim_folder
from dreamavoid_gym.evaluator.pace import PaceEvaluator
from dreamavoid_gym.evaluator.survival import SurvivalEvaluator
from dreamavoid_gym.learning import tuning
from dreamavoid_gym.learning.foundation import reader_for
from dreamavoid_gym.learning.recipe import VIDEO_OPTIONS, Recipe
from dreamavoid_gym.learning.validation import Arena, Contender
from dreamavoid_gym.learning.video.material import from_episodes
from dreamavoid_gym.learning.video.viewers import train_viewers
from dreamavoid_gym.learning.video.worlds import train_worlds
from dreamavoid_gym.learning.workshop import Workshop
from dreamavoid_gym.policies.loading import POLICY_FOLDER, load_small
from dreamavoid_gym.settings import Settings
from dreamavoid_gym.storage import MANIFEST

REDRAW_CANDIDATES = 16  # Each costs a video.


def video_home(out: Path, recipe: Recipe) -> Path:
    return out / recipe.world_model.partition(":")[0]


def claim_video_home(out: Path, recipe: Recipe) -> None:
    home, names = video_home(out, recipe), VIDEO_OPTIONS if recipe.world_model == "video" else ()
    if home.exists() and any(home.iterdir()) and not (home / "dreaming.json").exists():
        raise DreamAvoidError(
            f"{out} already has {home.name}, which training writes. Move it, or choose another --out."
        )
    if (manifest := home / "checkpoint" / MANIFEST).exists() and recipe.world_model != "video":
        stored = Checkpoint.load(manifest.parent).evaluators["dreamavoid"].world.config["url"]
        if stored != recipe.world_model:
            raise DreamAvoidError(
                f"{manifest} is finished, and dreams at {stored}. If that model has moved, edit its address there. "
                f"For another model, move {home} away."
            )
    claim_folder(home / "dreaming.json", {name: getattr(recipe, name) for name in ("video_episodes", *names)})


def video_settings(latent: Settings) -> Settings:
    return replace(latent, redraw_candidates=min(latent.redraw_candidates, REDRAW_CANDIDATES))


def train_video_checkpoint(shop: Workshop, metadata: Mapping) -> Path:
    """Return the checkpoint in `shop.out`, the `video_home` of a training folder."""
    claim_video_home(shop.out.parent, shop.recipe)
    if not (shop.out / "checkpoint").exists():
        with torch.random.fork_rng(devices=[]):
            _train(shop, Checkpoint.load(shop.out.with_name("checkpoint")), metadata)
    shutil.rmtree(shop.out / "scratch", ignore_errors=True)
    return shop.out / "checkpoint"


def _train(shop: Workshop, latent: Checkpoint, metadata: Mapping) -> None:
    recipe, folder = shop.recipe, shop.out.parent
    shown, first, later = (
        sorted((folder / kind).glob("*.npz")) for kind in ("demonstrations", "rollouts", "exploration")
    )
    shown = [path for path in shown if Episode.load(path, images=False).success][: recipe.demonstrations]
    if not (shown and first):
        raise DreamAvoidError(f"Video dreams are learned from the episodes in {folder}, but they are gone.")
    if isinstance(latent.evaluators["dreamavoid"], PaceEvaluator):  # It has no perception to build on.
        last = Checkpoint.load(folder / "rounds" / str(recipe.round_totals()[-1]))
        latent = replace(latent, evaluators=latent.evaluators | last.evaluators, settings=last.settings)
    if not isinstance(latent.evaluators["dreamavoid"], SurvivalEvaluator):
        raise DreamAvoidError(f"{latent.folder} was trained by release 0.1.0. Train into another --out.")
    reader = reader_for(latent.encoder, recipe, metadata, shown)
    material = from_episodes(reader, shown, first + later, recipe.video_episodes)
    worlds = train_worlds(latent.interface, material, recipe, shop.out / "scratch", shop.seed)
    models = train_viewers(shop.trainer, latent, worlds, material, recipe.evaluator_steps)

    shop.policy = load_small(latent.folder) if (latent.folder / POLICY_FOLDER).is_dir() else None
    settings, seeds = video_settings(latent.settings), shop.seeds("validation")[recipe.validations :][: recipe.verdicts]
    contender = Contender(shop.draft("video", models, settings), settings)
    evidence = tuning.final_verdict(Arena(shop.setup, shop.workers), contender, seeds)
    shop.publish(shop.out / "checkpoint", models, settings, validation=evidence)
    doubt = "" if evidence["beats_base"] else " That is no clear gain, so it will leave the policy alone."
    counts = f"With video dreams, successes in {evidence['episodes']} validation episodes: {evidence['successes']}."
    print(counts + doubt, file=sys.stderr)
