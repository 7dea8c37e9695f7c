"""The world models behind `--world-model`."""

import copy
import math
from dataclasses import asdict
from pathlib import Path
from typing import Any

import torch
from tqdm import tqdm

from dreamavoid_gym.dreams.dreamdojo.client import DreamDojoWorld
from dreamavoid_gym.dreams.sizes import VIDEO_SIZES, from_diffusers
from dreamavoid_gym.dreams.video import VideoWorld
from dreamavoid_gym.interface import Interface
from dreamavoid_gym.learning.fit import Trainer
from dreamavoid_gym.learning.recipe import Recipe
from dreamavoid_gym.learning.video.crew import CrewTrainer, gather_crew
from dreamavoid_gym.learning.video.distilling import match_distributions, warm_up
from dreamavoid_gym.learning.video.footage import Footage
from dreamavoid_gym.learning.video.material import Material
from dreamavoid_gym.learning.video.pictures import train_codec
from dreamavoid_gym.learning.video.teaching import Lessons, encode_all, train_teacher

_MATCHING_SHARE = 0.2


def check_world_model(recipe: Recipe, interface: Interface) -> None:
    """Refuse a missing library or server before any other work."""
    if recipe.world_model == "video":
        from_diffusers(), gather_crew()
    elif recipe.world_model != "latent":
        _ = DreamDojoWorld(interface, recipe.world_model).layout


def train_worlds(interface: Interface, material: Material, recipe: Recipe, scratch: Path, seed: int) -> dict[str, Any]:
    """Return the paper's two: the model that has seen only successes, and the same after it has seen every episode.

    They share a codec, which sees single frames of every episode and so learns nothing of what actions do.
    """
    if recipe.world_model != "video":
        return {"world": DreamDojoWorld(interface, recipe.world_model)}
    size, crew = VIDEO_SIZES[recipe.video_size], gather_crew()
    first, second = (CrewTrainer(scratch, seed, name, crew=crew) for name in ("video-vanilla", "video"))
    footage = Footage.read(tqdm(material.films, "reading", unit="episode"), interface, size.view_size)
    first.reseed()
    vanilla = VideoWorld(interface, **asdict(size)).placed(crew.device)
    train_codec(first, vanilla.codec, footage.views, recipe.codec_steps)
    latents, shown = encode_all(vanilla, footage), footage.episode < material.successes
    lessons = Lessons(vanilla, footage, latents, shown.nonzero()[:, 0], recipe.bfloat16)
    lessons.fit_scales()
    _teach(first, lessons, recipe)
    if shown.all():
        return {"world": vanilla}
    world = copy.deepcopy(vanilla)
    _teach(second, Lessons(world, footage, latents, torch.arange(len(shown)), recipe.bfloat16), recipe)
    return {"da-vanilla-world": vanilla, "world": world}


def _teach(trainer: Trainer, lessons: Lessons, recipe: Recipe) -> None:
    train_teacher(trainer, lessons, recipe.teacher_steps)
    warm_up(trainer, lessons, recipe.student_steps)
    match_distributions(trainer, lessons, math.ceil(_MATCHING_SHARE * recipe.student_steps))
    lessons.world.eval()
