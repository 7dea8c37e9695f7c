"""The denoiser. Teacher and student are this one network, attending both ways or only back in time."""

from dataclasses import dataclass

import torch
from torch import Tensor, nn
from torch.nn.functional import scaled_dot_product_attention

from dreamavoid_gym.dreams.clip import FRAMES
from dreamavoid_gym.dreams.sizes import from_diffusers

_HEAD_SIZE, _LEVEL_WAVES = 32, 32
Cache = dict[int, Tensor]  # For each layer, the keys and values of finished frames.


@dataclass(frozen=True)
class Scene:
    """What a dream is conditioned on."""

    first: Tensor  # (batch, tokens, channels), the present frame.
    motion: Tensor  # (batch, 13, motion_size), the state and the action that leads to each frame.

    def __getitem__(self, rows: Tensor) -> "Scene":
        return Scene(self.first[rows], self.motion[rows])

    def to(self, device: torch.device) -> "Scene":
        return Scene(self.first.to(device), self.motion.to(device))


class VideoTransformer(nn.Module):
    """Predicts each frame's clean change from the present, given x = (1 − σ)·change + σ·noise."""

    def __init__(self, tokens: int, channels: int, motion_size: int, width: int, layers: int) -> None:
        super().__init__()
        self.noisy, self.first = nn.Linear(channels, width), nn.Linear(channels, width)
        self.motion = nn.Linear(motion_size, width)
        self.waves = from_diffusers("models.embeddings").Timesteps(_LEVEL_WAVES, True, 0)
        self.level = nn.Linear(_LEVEL_WAVES, width)
        self.time = nn.Parameter(0.1 * torch.randn(FRAMES, 1, width))
        self.place = nn.Parameter(0.1 * torch.randn(tokens, width))
        self.layers = nn.ModuleList(_Layer(width) for _ in range(layers))
        self.out = nn.Linear(width, channels)
        nn.init.zeros_(self.out.weight)

    def forward(
        self, scene: Scene, frames: Tensor, levels: Tensor, start: int = 0, cache: Cache | None = None, clean: int = 0
    ) -> Tensor:
        """Denoise `frames`, (batch, count, tokens, channels), which begin at frame `start`.

        `levels` is σ, (batch or 1, count). With a `cache`, they also attend to the frames in it, and the first `clean`
        of them are finished: these see nothing later, and join the cache.
        """
        span, tokens = slice(start, start + frames.shape[1]), frames.shape[2]
        level = self.level(self.waves(10 * levels.flatten())).unflatten(0, levels.shape)
        per_frame = (self.motion(scene.motion[:, span]) + level)[:, :, None] + self.time[span]
        hidden = (self.noisy(frames) + (self.first(scene.first) + self.place)[:, None] + per_frame).flatten(1, 2)
        for index, layer in enumerate(self.layers):
            hidden = layer(hidden, cache, index, clean * tokens)
        return self.out(hidden).unflatten(1, (-1, tokens)).float()

    def at_once(self, scene: Scene, noisy: Tensor, level: Tensor) -> Tensor:
        """Denoise all twelve frames together, at one `level` for each of the batch."""
        frames = torch.cat([torch.zeros_like(noisy[:, :1]), noisy], dim=1)
        return self(scene, frames, level[:, None] * (torch.arange(FRAMES, device=noisy.device) > 0))[:, 1:]


class _Layer(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.before_attention, self.before_feed = nn.LayerNorm(width), nn.LayerNorm(width)
        self.project, self.merge = nn.Linear(width, 3 * width), nn.Linear(width, width)
        # Gated, because motion in the image is a product of the pose and the action.
        self.feed = from_diffusers("models.attention").FeedForward(width, mult=2, activation_fn="swiglu")

    def forward(self, hidden: Tensor, cache: Cache | None, index: int, clean: int) -> Tensor:
        parts = self.project(self.before_attention(hidden)).unflatten(2, (3, -1, _HEAD_SIZE)).permute(2, 0, 3, 1, 4)
        queries, memory, mask = parts[0], parts[1:], None
        if cache is not None:
            memory = torch.cat([cache[index], memory], dim=3) if index in cache else memory
            if clean:
                finished = memory.shape[3] - hidden.shape[1] + clean
                cache[index] = memory[:, :, :, :finished]
                mask = torch.ones(hidden.shape[1], memory.shape[3], dtype=torch.bool, device=hidden.device)
                mask[:clean, finished:] = False
        with torch.autocast("cpu", enabled=False):  # There, its gradient takes ten times as long in bfloat16.
            attended = scaled_dot_product_attention(queries.float(), memory[0].float(), memory[1].float(), mask)
        hidden = hidden + self.merge(attended.transpose(1, 2).flatten(2))
        return hidden + self.feed(self.before_feed(hidden))
