"""From noise to twelve frames: the teacher's 35 steps over all of them, and the student's few, block by block."""

from collections.abc import Iterator, Sequence

import torch
from torch import Tensor

from dreamavoid_gym.dreams.clip import FRAMES
from dreamavoid_gym.dreams.sizes import from_diffusers
from dreamavoid_gym.dreams.transformer import Cache, Scene, VideoTransformer

TEACHER_STEPS = 35
BLOCK = 4  # Frames that the student dreams together, as DreamDojo's does.
BLOCKS = [slice(start, start + BLOCK) for start in range(0, FRAMES - 1, BLOCK)]


def noised(clean: Tensor, noise: Tensor, level: Tensor | float) -> Tensor:
    return torch.lerp(clean, noise, torch.as_tensor(level, device=clean.device).reshape(-1, 1, 1, 1))


def trajectory(teacher: VideoTransformer, scene: Scene, noise: Tensor) -> Iterator[Tensor]:
    """Yield the teacher's ODE at σ = 1, 34/35, …, 0."""
    scheduler = from_diffusers().FlowMatchEulerDiscreteScheduler()
    scheduler.set_timesteps(sigmas=[1 - step / TEACHER_STEPS for step in range(TEACHER_STEPS)], device=noise.device)
    yield (frames := noise)
    for time, level in zip(scheduler.timesteps, scheduler.sigmas[:-1], strict=True):
        velocity = (frames - teacher.at_once(scene, frames, level[None])) / level
        yield (frames := scheduler.step(velocity, time, frames).prev_sample)


def student_stops(steps: int) -> list[int]:
    """Return which of the teacher's steps the student keeps."""
    return [step * TEACHER_STEPS // steps for step in range(steps)]


class Rollout:
    """The student's way through one batch of dreams. A finished block joins the cache in the next one's first pass."""

    def __init__(self, student: VideoTransformer, scene: Scene) -> None:
        self._student, self._scene, self._cache = student, scene, Cache()
        self._cached, self._waiting = 0, torch.zeros_like(scene.first[:, None])

    def denoise(self, noisy: Tensor, stop: int) -> Tensor:
        """Return the clean guess for the next block, from its frames at one of the teacher's steps."""
        clean = self._waiting.shape[1]
        levels = noisy.new_tensor([[0.0] * clean + [1 - stop / TEACHER_STEPS] * BLOCK])
        frames = torch.cat([self._waiting, noisy], dim=1)
        guess = self._student(self._scene, frames, levels, self._cached, self._cache, clean)
        self._cached, self._waiting = self._cached + clean, noisy[:, :0]
        return guess[:, clean:]

    def finish(self, block: Tensor) -> None:
        self._waiting = block.detach()


def roll_out(student: VideoTransformer, scene: Scene, noises: Tensor, stops: Sequence[int]) -> Tensor:
    """Dream with one of `noises`, (batch, 12, tokens, channels), for each stop. Only the last has a gradient."""
    rollout, blocks, learning = Rollout(student, scene), [], torch.is_grad_enabled()
    for block in BLOCKS:
        guess = noises[0][:, block]
        for noise, stop in zip(noises, stops, strict=True):
            with torch.set_grad_enabled(learning and stop == stops[-1]):
                guess = rollout.denoise(noised(guess, noise[:, block], 1 - stop / TEACHER_STEPS), stop)
        rollout.finish(guess)
        blocks.append(guess)
    return torch.cat(blocks, dim=1)
