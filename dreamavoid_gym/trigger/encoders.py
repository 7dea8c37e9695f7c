"""Frozen image encoders. The trigger and the evaluators share one, so each frame is encoded once."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from dreamavoid_gym.errors import DreamAvoidError
from dreamavoid_gym.interface import Interface
from dreamavoid_gym.libraries import require_extra
from dreamavoid_gym.networks import ViewsCNN
from dreamavoid_gym.observation import stack_views
from dreamavoid_gym.storage import Model

DEFAULT_DINO = "facebook/dinov2-base"
SMALL_DINO = "facebook/dinov2-small"
DINO_SIDE, DINO_PATCH = 224, 14
LARGEST_SMALL_IMAGE = 128
_IMAGENET_MEAN, _IMAGENET_STD = torch.tensor([0.485, 0.456, 0.406]), torch.tensor([0.229, 0.224, 0.225])


class SmallEncoder(Model):
    """A small CNN, trained on the task's demonstrations and then frozen."""

    def __init__(self, interface: Interface, width: int = 32) -> None:
        super().__init__(interface, width=width)
        self.vision = ViewsCNN(len(interface.cameras), width)
        self.size = self.vision.size

    def forward(self, clips: Sequence[np.ndarray]) -> Tensor:
        """Map one (frames, height, width, 3) clip per camera to (frames, size)."""
        return self.vision(ViewsCNN.prepare(clips))


class DinoEncoder(Model):
    """DINOv2's class token for each camera. A checkpoint stores the model's name, not its weights."""

    def __init__(self, interface: Interface, name: str = DEFAULT_DINO, side: int = DINO_SIDE) -> None:
        super().__init__(interface, name=name, side=side)
        self._device = torch.device("cuda" if torch.cuda.is_available() else "cpu")
        # In a tuple, torch does not register the backbone, so it is neither saved nor trained.
        self._backbone = (_pretrained(name).eval().requires_grad_(False).to(self._device),)
        self.size = len(interface.cameras) * self._backbone[0].config.hidden_size

    def forward(self, clips: Sequence[np.ndarray]) -> Tensor:
        """Map one (frames, height, width, 3) clip per camera to (frames, size)."""
        tokens = []
        for images in stack_views(clips, self.config["side"]).flatten(0, 1).split(16):
            pixels = ((images / 255 - _IMAGENET_MEAN) / _IMAGENET_STD).permute(0, 3, 1, 2)
            tokens.append(self._backbone[0](pixel_values=pixels.to(self._device)).pooler_output.cpu())
        return torch.cat(tokens).reshape(-1, self.size)

    @property
    def vision(self) -> nn.Module:
        return self._backbone[0]


Encoder = SmallEncoder | DinoEncoder


def _pretrained(name: str) -> Any:
    transformers = require_extra("transformers", "dino")
    try:
        return transformers.AutoModel.from_pretrained(name)
    except (OSError, ValueError) as error:
        raise DreamAvoidError(f"Cannot load the encoder {name!r}: {error}") from error
