"""Teaching the evaluators to judge a world model's video, on its dreams of the recorded decisions."""

import copy
from collections.abc import Sequence
from functools import partial
from pathlib import Path

import numpy as np
import torch
from safetensors.torch import load_file, save_file
from torch import Tensor
from tqdm import trange

from dreamavoid_gym.data.episode import Episode
from dreamavoid_gym.dreams.clip import WorldModel
from dreamavoid_gym.evaluator.pixel_dreamers import PixelProgressEvaluator, PixelSurvivalEvaluator, Viewer
from dreamavoid_gym.evaluator.survival import SurvivalEvaluator
from dreamavoid_gym.files import whole
from dreamavoid_gym.learning.tables import Decisions, Frames, Tables
from dreamavoid_gym.learning.fit import Trainer
from dreamavoid_gym.learning.train_dreamers import train_value_model, value_size
from dreamavoid_gym.learning.train_survival import train_dream_and_judges
from dreamavoid_gym.trigger.encoders import Encoder

_EPISODES_A_FILE, _BATCH = 20, 32


def train_progress_viewer(
    trainer: Trainer,
    world: WorldModel,
    encoder: Encoder,
    episodes: Sequence[Path],
    tables: Tables,
    steps: int,
    start: PixelProgressEvaluator | None = None,
) -> PixelProgressEvaluator:
    """Train a first evaluator, or fine-tune the weights of `start`."""
    frames, decisions = tables[0], tables[1].where(~tables[1].sibling)  # They have only their last frame.
    states = frames.state[decisions.frame]
    evaluator = PixelProgressEvaluator(encoder.interface, encoder.size, decisions.future.shape[1], *value_size(encoder))
    evaluator.connect(world, encoder)
    if start:
        evaluator.load_state_dict(start.state_dict())
    else:
        evaluator.features.fit(frames.features)
        evaluator.motion.fit(states, decisions.chunk)
    features, dreamed = evaluator.features(frames.features), watch_all(trainer, evaluator, episodes, frames, decisions)
    seen = features[decisions.frame], evaluator.motion(states, decisions.chunk), features[decisions.future], dreamed
    train_value_model(trainer, evaluator.value, seen, decisions, steps)
    return evaluator


def train_survival_viewer(
    trainer: Trainer,
    world: WorldModel,
    encoder: Encoder,
    episodes: Sequence[Path],
    tables: Tables,
    steps: int,
    eyes: SurvivalEvaluator,
) -> PixelSurvivalEvaluator:
    evaluator = PixelSurvivalEvaluator(eyes.interface, **eyes.config)
    evaluator.perception, evaluator.focus = copy.deepcopy(eyes.perception), copy.deepcopy(eyes.focus)
    evaluator.connect(world, encoder)
    watch = partial(watch_all, trainer, evaluator, episodes, tables[0])
    train_dream_and_judges(trainer, evaluator, *tables, steps, watch)
    return evaluator


@torch.no_grad()
def watch_all(
    trainer: Trainer, evaluator: Viewer, episodes: Sequence[Path], frames: Frames, decisions: Decisions
) -> Tensor:
    """Return what the evaluator sees in the dream of each decision. Dreams can take hours, so they are kept."""
    first_rows = frames.episode.unique()
    owners, parts = torch.searchsorted(first_rows, frames.episode[decisions.frame]), []
    for start in trange(0, len(episodes), _EPISODES_A_FILE, desc=f"{trainer.name}: dreaming", unit="block"):
        path = trainer.snapshots / f"{trainer.name}-dreams-{start}.safetensors"
        rows = (owners // _EPISODES_A_FILE == start // _EPISODES_A_FILE).nonzero()[:, 0]
        if len(rows) and not path.exists():
            loaded = [Episode.load(one).images for one in episodes[start : start + _EPISODES_A_FILE]]
            seen = []
            for batch in rows.split(_BATCH):
                places = decisions.frame[batch] - first_rows[owners[batch]]
                found = [(loaded[owner - start], int(place)) for owner, place in zip(owners[batch], places, strict=True)]
                images = [np.stack([one[name][place] for one, place in found]) for name in evaluator.interface.cameras]
                states, chunks = frames.state[decisions.frame[batch]], decisions.chunk[batch]
                seen.append(evaluator.watch(images, states.numpy(), chunks.numpy()))
            with whole(path) as draft:
                save_file({"seen": torch.cat(seen)}, draft)
        parts += [load_file(path)["seen"]] if len(rows) else []
    return torch.cat(parts)
