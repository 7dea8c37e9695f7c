"""The project's own video world model: a codec, a bidirectional teacher, and the causal student that acts."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import pad

from dreamavoid_gym.dreams.clip import EVERY_FRAME, FRAMES, by_camera, frame_offsets
from dreamavoid_gym.dreams.codecs import PatchCodec, SceneCodec
from dreamavoid_gym.dreams.sampling import roll_out, student_stops, trajectory
from dreamavoid_gym.dreams.sizes import VideoSize
from dreamavoid_gym.dreams.transformer import Scene, VideoTransformer
from dreamavoid_gym.interface import Interface
from dreamavoid_gym.networks import VIEW_SIZE, Standardiser
from dreamavoid_gym.observation import stack_views
from dreamavoid_gym.storage import Model


class VideoWorld(Model):
    spread: Tensor  # Of the latents' change over a dream.

    def __init__(self, interface: Interface, **size: Any) -> None:
        super().__init__(interface, **size)
        self.size, cameras = VideoSize(**size), len(interface.cameras)
        # The weights' shapes vouch for the other sizes.
        if not (isinstance(self.size.student_steps, int) and 1 <= self.size.student_steps <= 4):
            raise ValueError(f"student_steps must be 1 to 4, not {self.size.student_steps}")
        if not (self.size.patch or self.size.view_size == VIEW_SIZE):
            raise ValueError(f"without patches, view_size must be {VIEW_SIZE}, not {self.size.view_size}")
        self.codec = (
            PatchCodec(cameras, self.size.view_size, self.size.patch) if self.size.patch else SceneCodec(cameras)
        )
        self.states, self.actions = Standardiser(interface.state_dim), Standardiser(2 * interface.action_dim)
        self.register_buffer("spread", torch.ones(()))
        shape = self.codec.tokens, self.codec.channels, interface.state_dim + 2 * interface.action_dim
        self.teacher, self.student = (VideoTransformer(*shape, self.size.width, self.size.layers) for _ in range(2))

    def placed(self, device: torch.device | None = None) -> "VideoWorld":
        """Move a large model to `device`, by default the GPU if there is one. The small one stays on the CPU."""
        return self.to(device or ("cuda" if torch.cuda.is_available() else "cpu")) if self.size.patch else self

    def strided(self, states: Tensor, chunks: Tensor) -> Tensor:
        """Return how far the actions have led by each frame, and since the one before: (batch, 13, 2·action_dim)."""
        led = chunks - states[:, None] if self.interface.absolute_actions else chunks.cumsum(dim=1)
        led = pad(led, (0, 0, 1, 0))[:, frame_offsets(self.interface.replan)]
        return torch.cat([led, led.diff(dim=1, prepend=led[:, :1])], dim=2)

    def scene(self, first: Tensor, states: Tensor, chunks: Tensor) -> Scene:
        states, chunks = states.to(first.device).expand(len(chunks), -1), chunks.to(first.device)
        motion = [self.states(states)[:, None].expand(-1, FRAMES, -1), self.actions(self.strided(states, chunks))]
        return Scene(first.expand(len(chunks), -1, -1), torch.cat(motion, dim=2))

    def sample(self, scene: Scene, teacher: bool = False) -> Tensor:
        """Return latents (batch, 13, tokens, channels). Every dream has the same noise, so only the actions differ."""
        steps, generator = self.size.student_steps, torch.Generator().manual_seed(0)
        noises = torch.randn(steps, 1, FRAMES - 1, *scene.first.shape[1:], generator=generator)
        noises = noises.to(scene.first.device).expand(-1, len(scene.first), -1, -1, -1)
        if teacher:
            *_, change = trajectory(self.teacher, scene, noises[0])
        else:
            change = roll_out(self.student, scene, noises, student_stops(steps))
        return scene.first[:, None] + self.spread * pad(change, (0, 0, 0, 0, 1, 0))

    @torch.no_grad()
    def dream(
        self,
        images: Sequence[np.ndarray],
        states: np.ndarray,
        chunks: np.ndarray,
        frames: Sequence[int] = EVERY_FRAME,
        teacher: bool = False,
    ) -> list[np.ndarray]:
        first = self.codec.encode(stack_views(images, self.size.view_size))
        scene = self.scene(first, torch.tensor(states).float(), torch.tensor(chunks).float())
        views = self.codec.draw(self.sample(scene, teacher)[:, list(frames)].flatten(0, 1))
        return by_camera(views, len(chunks))
