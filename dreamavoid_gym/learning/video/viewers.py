"""Teaching the evaluators to judge a world model's video, on its dreams of the recorded decisions."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import torch
from safetensors.torch import load_file, save_file
from torch import Tensor
from tqdm import tqdm

from dreamavoid_gym.checkpoint import Checkpoint
from dreamavoid_gym.dreams.clip import WorldModel
from dreamavoid_gym.evaluator.pixel_dreamers import PixelProgressEvaluator, PixelSurvivalEvaluator, Viewer
from dreamavoid_gym.evaluator.survival import SurvivalEvaluator
from dreamavoid_gym.files import whole
from dreamavoid_gym.learning.columns import derived, sample
from dreamavoid_gym.learning.fit import Trainer
from dreamavoid_gym.learning.tables import Decisions
from dreamavoid_gym.learning.train_dreamers import train_value_model, value_size
from dreamavoid_gym.learning.train_survival import train_dream_and_judges
from dreamavoid_gym.learning.video.material import Material, Memories
from dreamavoid_gym.trigger.encoders import Encoder

_EPISODES_A_FILE, _BATCH = 20, 48


def train_viewers(
    trainer: Callable[[str], Trainer], latent: Checkpoint, worlds: dict[str, Any], material: Material, steps: int
) -> dict[str, Any]:
    """Return the models of `latent`, with `worlds`, and with evaluators that watch them in place of its own."""
    encoder, world, eyes = latent.encoder, worlds["world"], latent.evaluators["dreamavoid"]
    models = {"encoder": encoder, "trigger": latent.trigger} | latent.evaluators | latent.policies | worlds
    first = worlds.get("da-vanilla-world", world)
    vanilla = models["da-vanilla"] = _progress(trainer("da-vanilla"), first, encoder, material.taught(), steps)
    if not isinstance(eyes, SurvivalEvaluator):  # Its recordings held no failure.
        return models | {"dreamavoid": vanilla}
    models["da-abl"] = _progress(trainer("da-abl"), world, encoder, material.lived(), steps, vanilla)

    own, critical = trainer("dreamavoid"), material.critical()
    evaluator = PixelSurvivalEvaluator(eyes.interface, **eyes.config)
    evaluator.perception, evaluator.focus = eyes.perception, eyes.focus
    evaluator.connect(world, encoder)
    train_dream_and_judges(own, evaluator, *critical.tables, steps, partial(_watch_all, own, evaluator, critical))
    return models | {"dreamavoid": evaluator}


def _progress(
    trainer: Trainer,
    world: WorldModel,
    encoder: Encoder,
    memories: Memories,
    steps: int,
    start: PixelProgressEvaluator | None = None,
) -> PixelProgressEvaluator:
    frames, decisions = memories.tables
    decisions = decisions.where(~decisions.sibling)  # They have only their last frame.
    states, features = frames.state[decisions.frame], frames.features
    evaluator = PixelProgressEvaluator(encoder.interface, encoder.size, decisions.future.shape[1], *value_size(encoder))
    evaluator.connect(world, encoder)
    if start:
        evaluator.load_state_dict(start.state_dict())
    else:
        evaluator.features.fit(sample(features))
        evaluator.motion.fit(states, decisions.chunk)
    present = derived(features, len(states), lambda rows: evaluator.features(features[decisions.frame[rows]]))
    real = derived(features, len(states), lambda rows: evaluator.features(features[decisions.future[rows]]))
    seen = present, evaluator.motion(states, decisions.chunk), real, _watch_all(trainer, evaluator, memories, decisions)
    train_value_model(trainer, evaluator.value, seen, decisions, steps)
    return evaluator


@torch.no_grad()
def watch(evaluator: Viewer, memories: Memories, decisions: Decisions) -> Tensor:
    """Return what the evaluator sees in the dream of each decision. They must come episode by episode."""
    frames, seen = memories.tables[0], []
    for rows in torch.arange(len(decisions.frame)).split(_BATCH):
        batch = decisions.where(rows)
        places, steps = _places(memories, batch), frames.step[batch.frame].long()
        found = [memories.images(place, steps[places == place].numpy()) for place in places.unique().tolist()]
        images = [np.concatenate(clips) for clips in zip(*found, strict=True)]
        seen.append(evaluator.watch(images, frames.state[batch.frame].numpy(), batch.chunk.numpy()))
    return torch.cat(seen)


def _watch_all(trainer: Trainer, evaluator: Viewer, memories: Memories, decisions: Decisions) -> Tensor:
    """Dreaming can take hours, so what is seen is saved as it comes."""
    blocks, parts = _places(memories, decisions) // _EPISODES_A_FILE, []
    for block in tqdm(blocks.unique().tolist(), f"{trainer.name}: dreaming", unit="block"):
        path = trainer.snapshots / f"{trainer.name}-dreams-{block}.safetensors"
        if not path.exists():
            seen = watch(evaluator, memories, decisions.where(blocks == block))
            with whole(path) as draft:
                save_file({"seen": seen}, draft)
        parts.append(load_file(path)["seen"])
    return torch.cat(parts)


def _places(memories: Memories, decisions: Decisions) -> Tensor:
    first_rows = memories.tables[0].episode
    return torch.searchsorted(first_rows.unique_consecutive(), first_rows[decisions.frame])
