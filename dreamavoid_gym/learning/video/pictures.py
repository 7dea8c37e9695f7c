"""Learning to draw frames: the video model's codec."""

import torch
from torch import Tensor

from dreamavoid_gym.dreams.codecs import PatchCodec, SceneCodec
from dreamavoid_gym.dreams.painter import to_unit
from dreamavoid_gym.learning.fit import Trainer, draw

PICTURE_BATCH = 16
_JITTER = 0.02  # So that a small error in a dreamed latent is a small one in its picture.


def picture_loss(drawn: Tensor, views: Tensor) -> Tensor:
    """The square finds small things, such as a slot, and the absolute value keeps flat areas clean."""
    errors = (drawn - to_unit(views.to(drawn.device))).abs()
    return (errors * (errors + 0.1)).mean()


def train_codec(trainer: Trainer, codec: SceneCodec | PatchCodec, views: Tensor, steps: int) -> None:
    def loss() -> Tensor:
        batch = views[draw(len(views), PICTURE_BATCH)]
        latents = codec.encode(batch)
        return picture_loss(codec.decode(latents + _JITTER * torch.randn_like(latents)), batch)

    trainer.fit("codec", codec, loss, steps, rate=4e-3 if isinstance(codec, SceneCodec) else 3e-4)
