"""Pictures of what the latent world models dream. No decision reads them, so they are stored and loaded apart."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from dreamavoid_gym.dreams.clip import EVERY_FRAME, by_camera, frame_offsets
from dreamavoid_gym.dreams.painter import Painter
from dreamavoid_gym.evaluator.dreamers import Dreamer
from dreamavoid_gym.evaluator.survival import SurvivalEvaluator
from dreamavoid_gym.evaluator.world_model import dream_offsets
from dreamavoid_gym.interface import Interface
from dreamavoid_gym.networks import Standardiser, ViewsCNN, mlp
from dreamavoid_gym.storage import Model
from dreamavoid_gym.trigger.encoders import Encoder

BLANK = 128  # The grey of a frame that cannot be painted.
_FARTHEST = 4  # Standard deviations, on average. Features beyond that would be painted as noise.


class Decoder(Model):
    """Paints frozen features. A dream of geometry first moves the present features."""

    def __init__(self, interface: Interface, feature_size: int, geometry_size: int) -> None:
        super().__init__(interface, feature_size=feature_size, geometry_size=geometry_size)
        self.features = Standardiser(feature_size)
        self.painter = Painter(len(interface.cameras), feature_size // len(interface.cameras), width=64)
        self.mover = mlp(feature_size + 2 * geometry_size, 192, 192, feature_size)

    def codes(self, features: Tensor) -> Tensor:
        """Map standardised (batch, feature_size) to what the painter takes."""
        return features.unflatten(1, (len(self.interface.cameras), -1))

    def move(self, features: Tensor, geometry: Tensor, later: Tensor) -> Tensor:
        """Return the standardised features of the same scene once its geometry has become `later`."""
        return features + self.mover(torch.cat([features, geometry, later - geometry], dim=-1))


@dataclass(frozen=True)
class DecodedWorld:
    """A latent evaluator's own dream as a `WorldModel`. Frames between those that it dreams are interpolated."""

    evaluator: Dreamer | SurvivalEvaluator
    encoder: Encoder
    decoder: Decoder

    @torch.no_grad()
    def dream(
        self, images: Sequence[np.ndarray], states: np.ndarray, chunks: np.ndarray, frames: Sequence[int] = EVERY_FRAME
    ) -> list[np.ndarray]:
        features = self.encoder(images).expand(len(chunks), -1)
        present = self.decoder.features(features)[:, None]
        future = self._future(images, features, torch.tensor(states).float(), torch.tensor(chunks).float())
        replan, marks = self.decoder.interface.replan, future.shape[1]
        known, wanted = np.append(0, dream_offsets(replan, marks)), frame_offsets(replan)[list(frames)]
        blend = torch.tensor(np.array([np.interp(wanted, known, one) for one in np.eye(marks + 1)])).float().T
        codes = self.decoder.codes((blend @ torch.cat([present, future], dim=1)).flatten(0, 1))
        views = self.decoder.painter.draw(codes)
        views[(codes.abs().mean(dim=(1, 2)) > _FARTHEST).numpy()] = BLANK
        return by_camera(views, len(chunks))

    def _future(self, images: Sequence[np.ndarray], features: Tensor, states: Tensor, chunks: Tensor) -> Tensor:
        evaluator, decoder = self.evaluator, self.decoder
        if isinstance(evaluator, Dreamer):
            world = evaluator.world
            return decoder.features(world.features.undo(world(*world.read(features, states, chunks))))
        read = features[: len(states), : evaluator.config["feature_size"]]  # None, if it learned from recordings.
        geometry = evaluator.perception(ViewsCNN.prepare(images), read, states)
        geometry = geometry.expand(len(chunks), -1)
        path = evaluator.dream(geometry, evaluator.motion(states.expand(len(chunks), -1), chunks))
        present = decoder.features(features)[:, None].expand(-1, path.shape[1], -1)
        return decoder.move(present, geometry[:, None].expand_as(path), path)
