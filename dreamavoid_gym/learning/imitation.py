"""What is learned straight from the demonstrations' pixels: the small policy and the small encoder."""

import copy
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import mse_loss, smooth_l1_loss

from dreamavoid_gym.data.episode import Episode
from dreamavoid_gym.interface import Interface
from dreamavoid_gym.learning.fit import Trainer, draw
from dreamavoid_gym.networks import MotionEncoder, ViewsCNN, mlp
from dreamavoid_gym.policies.small import SmallPolicy
from dreamavoid_gym.trigger.encoders import SmallEncoder

BATCH = 64
NOISE_DRAWS = 4  # For each encoded observation, since the images are the costly part.


@dataclass(frozen=True)
class Examples:
    views: Tensor
    states: np.ndarray
    chunks: np.ndarray
    progress: np.ndarray

    @classmethod
    def read(cls, paths: Sequence[Path], interface: Interface) -> "Examples":
        rows = []
        for episode in map(Episode.load, paths):
            steps = episode.frame_steps[:-1]
            views = ViewsCNN.prepare([episode.images[name][:-1] for name in interface.cameras]).numpy()
            rows.append(
                (views, episode.states[steps], episode.chunks_from(steps, interface.horizon), episode.progress[steps])
            )
        return cls.joined(rows)

    @classmethod
    def joined(cls, rows: Sequence[tuple[np.ndarray, ...]]) -> "Examples":
        views, states, chunks, progress = (np.concatenate(column) for column in zip(*rows, strict=True))
        return cls(torch.from_numpy(views), states, chunks, progress)


def train_small_policy(
    trainer: Trainer, examples: Examples, interface: Interface, tool_space: bool, steps: int
) -> SmallPolicy:
    policy = SmallPolicy(interface, tool_space)
    policy.fit_scales(examples.states, examples.chunks)
    return _imitate(trainer, policy, examples, steps, rate=2e-3)


def fine_tune(trainer: Trainer, policy: SmallPolicy, examples: Examples, steps: int) -> SmallPolicy:
    return _imitate(trainer, copy.deepcopy(policy).requires_grad_(True), examples, steps, rate=1e-3)


def _imitate(trainer: Trainer, policy: SmallPolicy, examples: Examples, steps: int, rate: float) -> SmallPolicy:
    states, targets = policy.targets(examples.states, examples.chunks)

    def loss() -> Tensor:
        rows = draw(len(states), BATCH)
        summaries = policy.summarise(examples.views[rows], states[rows]).repeat(NOISE_DRAWS, 1)
        clean = targets[rows].repeat(NOISE_DRAWS, 1)
        times = 1 - torch.rand(len(clean), 1)
        noisy = times * torch.randn_like(clean) + (1 - times) * clean
        # Dividing by t makes this the flow-matching loss on the velocity; the floor bounds its weight.
        return ((policy.denoise(summaries, noisy, times) - clean) / times.clamp(min=0.3)).square().mean()

    trainer.fit("flow", policy, loss, steps, rate)
    return policy


def train_small_encoder(trainer: Trainer, examples: Examples, interface: Interface, steps: int) -> SmallEncoder:
    """Teach the CNN to tell from pixels alone the state, the demonstrator's next actions and the progress."""
    encoder, motion = SmallEncoder(interface), MotionEncoder(interface)
    states, chunks = torch.from_numpy(examples.states), torch.from_numpy(examples.chunks)
    motion.fit(states, chunks)
    motions, progress = motion(states, chunks), torch.from_numpy(4 * examples.progress - 2)
    head = mlp(encoder.size, 256, motion.size + 1)

    def loss() -> Tensor:
        rows = draw(len(states), BATCH)
        guess = head(encoder.vision(examples.views[rows]))
        return smooth_l1_loss(guess[:, 1:], motions[rows], beta=0.2) + mse_loss(guess[:, 0], progress[rows])

    trainer.fit("features", nn.ModuleList([encoder, head]), loss, steps, rate=2e-3)
    return encoder
