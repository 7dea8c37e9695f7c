"""The paper's two video models: one that has seen only demonstrations, and the same after boundary learning."""

import copy
import math
from collections.abc import Callable, Sequence
from dataclasses import asdict
from pathlib import Path

import torch
from tqdm import tqdm

from dreamavoid_gym.data.episode import Episode
from dreamavoid_gym.dreams.sizes import VIDEO_SIZES
from dreamavoid_gym.dreams.video import VideoWorld
from dreamavoid_gym.interface import Interface
from dreamavoid_gym.learning.fit import Trainer
from dreamavoid_gym.learning.recipe import Recipe
from dreamavoid_gym.learning.video.distilling import match_distributions, warm_up
from dreamavoid_gym.learning.video.footage import Footage
from dreamavoid_gym.learning.video.pictures import train_codec
from dreamavoid_gym.learning.video.teaching import Lessons, encode_all, train_teacher

_VANILLA_SHARE, _MATCHING_SHARE = 0.25, 0.2


def train_worlds(
    trainer_for: Callable[[str], Trainer],
    interface: Interface,
    demonstrations: Sequence[Path],
    rollouts: Sequence[Path],
    recipe: Recipe,
) -> tuple[VideoWorld, VideoWorld]:
    """They share a codec, which sees single frames of every episode and so learns nothing of what actions do."""
    size, trainer = VIDEO_SIZES[recipe.video_size], trainer_for("video-vanilla")
    vanilla = VideoWorld(interface, **asdict(size))
    episodes = map(Episode.load, tqdm([*demonstrations, *rollouts], "reading", unit="episode"))
    footage = Footage.read(episodes, interface, size.view_size)
    train_codec(trainer, vanilla.placed().codec, footage.views, recipe.codec_steps)
    latents, shown = encode_all(vanilla, footage), (footage.episode < len(demonstrations)).nonzero()[:, 0]

    lessons = Lessons(vanilla, footage, latents, shown, recipe.bfloat16)
    lessons.fit_scales()
    _teach(trainer, lessons, recipe, _VANILLA_SHARE)
    world = copy.deepcopy(vanilla)
    lessons = Lessons(world, footage, latents, torch.arange(len(footage.episode)), recipe.bfloat16)
    _teach(trainer_for("video"), lessons, recipe, 1.0)
    return vanilla, world


def _teach(trainer: Trainer, lessons: Lessons, recipe: Recipe, share: float) -> None:
    train_teacher(trainer, lessons, math.ceil(share * recipe.teacher_steps))
    warm_up(trainer, lessons, math.ceil(share * recipe.student_steps))
    match_distributions(trainer, lessons, math.ceil(share * _MATCHING_SHARE * recipe.student_steps))
