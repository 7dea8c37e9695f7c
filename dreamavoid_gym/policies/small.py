"""`small`: a flow-matching policy that learns a task from pixels in minutes on a CPU."""

from typing import Any

import numpy as np
import torch
from torch import Tensor

from dreamavoid_gym.envs import piperx
from dreamavoid_gym.interface import Interface
from dreamavoid_gym.networks import Standardiser, ViewsCNN, mlp
from dreamavoid_gym.observation import read_observation
from dreamavoid_gym.storage import Model


class SmallPolicy(Model):
    """The flow runs over a chunk's principal components, which keeps it small and its motion smooth.

    With `tool_space`, PiperX joint angles become tool poses on the way in and joint angles again on the way out.
    """

    basis: Tensor

    def __init__(self, interface: Interface, tool_space: bool, components: int = 24, width: int = 256) -> None:
        super().__init__(interface, tool_space=tool_space, components=components, width=width)
        flat = interface.horizon * interface.action_dim
        self.noise_shape: tuple[int, ...] = (min(components, flat),)
        self.steps = 10
        self.replan: int | None = interface.replan
        self.state = Standardiser(interface.state_dim)
        self.actions = Standardiser(interface.action_dim)
        self.register_buffer("basis", torch.zeros(*self.noise_shape, flat))
        self.vision = ViewsCNN(len(interface.cameras), 48)
        self.summary = mlp(self.vision.size + interface.state_dim, width, width // 2)
        self.denoiser = mlp(width // 2 + self.noise_shape[0] + 1, width, width, self.noise_shape[0])

    def fit_scales(self, states: np.ndarray, chunks: np.ndarray) -> None:
        inner_states, inner_chunks = self._relative(states, chunks)
        self.state.fit(inner_states)
        self.actions.fit(inner_chunks)
        flat = self.actions(inner_chunks).flatten(1)
        self.basis.copy_(torch.linalg.eigh(flat.T.double() @ flat.double())[1].T.flip(0)[: len(self.basis)])

    def targets(self, states: np.ndarray, chunks: np.ndarray) -> tuple[Tensor, Tensor]:
        """Return states and chunks as the network sees them."""
        inner_states, inner_chunks = self._relative(states, chunks)
        return inner_states, self.actions(inner_chunks).flatten(1) @ self.basis.T

    def summarise(self, views: Tensor, states: Tensor) -> Tensor:
        return self.summary(torch.cat([self.vision(views), self.state(states)], dim=1))

    def denoise(self, summaries: Tensor, x: Tensor, times: Tensor) -> Tensor:
        """Predict the clean chunk. A small network finds that easier than the velocity."""
        return self.denoiser(torch.cat([summaries, x, 4 * times - 2], dim=1))

    def encode(self, observation: Any) -> tuple[Tensor, Tensor]:
        seen = read_observation(observation)
        self.interface.check_observation(seen)
        state = self._inward(seen.state[None])
        return self.summarise(ViewsCNN.prepare(self.interface.clips(seen)), state), state

    def join(self, contexts: list[tuple[Tensor, Tensor]]) -> tuple[Tensor, ...]:
        return tuple(map(torch.cat, zip(*contexts, strict=True)))

    def velocity(self, context: tuple[Tensor, Tensor], x: Tensor, time: float) -> Tensor:
        return (x - self.denoise(context[0].expand(len(x), -1), x, x.new_full((len(x), 1), time))) / time

    def decode(self, context: tuple[Tensor, Tensor], x: Tensor) -> np.ndarray:
        normalised = (x @ self.basis).unflatten(1, (self.interface.horizon, -1))
        chunks = (self.actions.undo(normalised) + self._origin(context[1])).numpy()
        if self.config["tool_space"]:
            finite = np.isfinite(chunks).all(axis=(1, 2))
            chunks[finite] = piperx.to_joint_space(chunks[finite])
        return np.clip(chunks, self.interface.action_low, self.interface.action_high).astype(np.float32)

    def _relative(self, states: np.ndarray, chunks: np.ndarray) -> tuple[Tensor, Tensor]:
        inner_states = self._inward(states)
        return inner_states, self._inward(chunks) - self._origin(inner_states)

    def _inward(self, values: np.ndarray) -> Tensor:
        return torch.tensor(piperx.to_tool_space(values) if self.config["tool_space"] else values, dtype=torch.float32)

    def _origin(self, states: Tensor) -> Tensor | float:
        return states[:, None] if self.interface.absolute_actions else 0.0
