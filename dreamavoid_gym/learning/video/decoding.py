"""`dreamavoid decode`: a decoder for a finished checkpoint's latent dreams. Its other files stay as they are."""

import math
import shutil
from collections.abc import Iterable
from pathlib import Path

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import smooth_l1_loss
from tqdm import tqdm

from dreamavoid_gym.checkpoint import Checkpoint
from dreamavoid_gym.data.episode import Episode
from dreamavoid_gym.dreams.decoder import Decoder
from dreamavoid_gym.evaluation.results import DECODER_FOLDER
from dreamavoid_gym.evaluator.survival import SurvivalEvaluator
from dreamavoid_gym.files import whole
from dreamavoid_gym.learning.fit import Trainer, draw
from dreamavoid_gym.learning.video.pictures import PICTURE_BATCH, picture_loss
from dreamavoid_gym.networks import ViewsCNN
from dreamavoid_gym.storage import write_models

_JITTER = 0.05  # Dreamed features are never quite those of a real frame.


def add_decoder(checkpoint: Checkpoint, episodes: Iterable[Episode], steps: int, scratch: Path) -> Path:
    eyes = checkpoint.evaluators.get("dreamavoid")
    eyes = eyes if isinstance(eyes, SurvivalEvaluator) else None
    views, features, geometry, pairs = _read(checkpoint, eyes, episodes)
    with torch.random.fork_rng(devices=[]):
        trainer = Trainer(scratch, 0, f"decoder-{steps}-{len(views)}")
        trainer.reseed()
        decoder = Decoder(checkpoint.interface, features.shape[1], geometry.shape[1])
        decoder.features.fit(features)
        features = decoder.features(features)

        def paint_loss() -> Tensor:
            rows = draw(len(views), PICTURE_BATCH)
            return picture_loss(decoder.paint(features[rows] + _JITTER * torch.randn_like(features[rows])), views[rows])

        def move_loss() -> Tensor:
            now, later = pairs[draw(len(pairs), 256)].T
            return smooth_l1_loss(decoder.move(features[now], geometry[now], geometry[later]), features[later], beta=0.1)

        trainer.fit("painter", decoder.painter, paint_loss, steps, rate=4e-3)
        if eyes:
            trainer.fit("mover", decoder.mover, move_loss, math.ceil(steps / 2), rate=3e-3)
    with whole(checkpoint.folder / DECODER_FOLDER) as draft:
        write_models(draft, {"decoder": decoder})
    shutil.rmtree(scratch)
    return checkpoint.folder / DECODER_FOLDER


@torch.no_grad()
def _read(checkpoint: Checkpoint, eyes: SurvivalEvaluator | None, episodes: Iterable[Episode]) -> list[Tensor]:
    """Return each frame's views, features and perceived geometry, and the pairs of rows within one chunk's reach."""
    columns, rows = [], 0
    for episode in tqdm(episodes, "reading", unit="episode"):
        clips, steps = [episode.images[name] for name in checkpoint.interface.cameras], episode.frame_steps
        views, features = ViewsCNN.prepare(clips), checkpoint.encoder(clips)
        geometry = eyes.perception(views, features, torch.tensor(episode.states[steps])) if eyes else features[:, :0]
        gaps = steps - steps[:, None]
        pairs = rows + np.argwhere((gaps >= 0) & (gaps <= checkpoint.interface.replan))
        columns.append((views, features, geometry, torch.from_numpy(pairs)))
        rows += len(steps)
    return [torch.cat(column) for column in zip(*columns, strict=True)]
