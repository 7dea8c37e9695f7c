"""Training the bidirectional teacher by flow matching."""

from dataclasses import dataclass

import torch
from torch import Tensor
from torch.nn.functional import smooth_l1_loss

from dreamavoid_gym.dreams.sampling import noised
from dreamavoid_gym.dreams.transformer import Scene, VideoTransformer
from dreamavoid_gym.dreams.video import VideoWorld
from dreamavoid_gym.learning.fit import Trainer, draw
from dreamavoid_gym.learning.video.footage import Footage

BATCH = 64
_GUESSED_WEIGHT = 0.3  # Of a frame that was not recorded.
_RATE_BY_WIDTH = 0.4  # Wider networks need smaller steps.


@dataclass(frozen=True)
class Lessons:
    """Clips as latents, for a world model whose codec is trained."""

    world: VideoWorld
    footage: Footage
    latents: Tensor  # One for each of the footage's views.
    clips: Tensor  # The rows to learn from.
    bfloat16: bool

    def fit_scales(self) -> None:
        world, rows = self.world, self.clips
        world.states.fit(self.footage.state[rows])
        world.actions.fit(world.strided(self.footage.state[rows], self.footage.chunk[rows]))
        world.spread.copy_(self._change(rows[:: len(rows) // 2000 + 1]).std().clamp(min=1e-3))

    def draw(self, count: int) -> Tensor:
        return draw(self.clips, count)

    def scene(self, rows: Tensor) -> Scene:
        first = self.latents[self.footage.before[rows, 0]].to(self.world.spread.device)
        return self.world.scene(first, self.footage.state[rows], self.footage.chunk[rows])

    def change(self, rows: Tensor) -> Tensor:
        return self._change(rows).to(self.world.spread.device) / self.world.spread

    def precision(self, cache: bool = True) -> torch.autocast:
        return torch.autocast(self.world.spread.device.type, torch.bfloat16, self.bfloat16, cache)

    @property
    def rate(self) -> float:
        return _RATE_BY_WIDTH / self.world.size.width

    def _change(self, rows: Tensor) -> Tensor:
        before, after = self.latents[self.footage.before[rows]], self.latents[self.footage.after[rows]]
        frames = torch.lerp(before, after, self.footage.between[rows, :, None, None])
        return frames[:, 1:] - frames[:, :1]


@torch.no_grad()
def encode_all(world: VideoWorld, footage: Footage) -> Tensor:
    return torch.cat([world.codec.encode(views).cpu() for views in footage.views.split(64)])


def latent_error(guess: Tensor, truth: Tensor) -> Tensor:
    """Return (batch, frames). Nearly the absolute error, or the long moves of an approach would drown a contact's."""
    return smooth_l1_loss(guess, truth, beta=0.05, reduction="none").mean(dim=(2, 3))


def denoising_error(network: VideoTransformer, scene: Scene, clean: Tensor) -> Tensor:
    # More at high noise, where only the actions say what will happen.
    level = torch.rand(len(clean), device=clean.device).sqrt()
    return latent_error(network.at_once(scene, noised(clean, torch.randn_like(clean), level), level), clean)


def train_teacher(trainer: Trainer, lessons: Lessons, steps: int) -> None:
    def loss() -> Tensor:
        rows = lessons.draw(BATCH)
        scene, change = lessons.scene(rows), lessons.change(rows)
        with lessons.precision():
            errors = denoising_error(lessons.world.teacher, scene, change)
        return (errors * torch.where(lessons.footage.between[rows, 1:] > 0, _GUESSED_WEIGHT, 1).to(errors)).mean()

    trainer.fit("teacher", lessons.world.teacher, loss, steps, lessons.rate)
