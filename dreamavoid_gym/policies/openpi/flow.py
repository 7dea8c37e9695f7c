"""An openpi policy as a flow: its transforms at both ends, and one cache of the prefix for all candidates."""

from typing import Any

import numpy as np
import torch
from torch import Tensor

from dreamavoid_gym.errors import DreamAvoidError
from dreamavoid_gym.policies.openpi.inputs import Inputs
from dreamavoid_gym.policies.openpi.jax_network import jax_network_of
from dreamavoid_gym.policies.openpi.prefix import Prefix
from dreamavoid_gym.policies.openpi.torch_network import TorchNetwork

_DEFAULT_STEPS = 10


class OpenpiFlow:
    def __init__(self, policy: Any, inputs: Inputs, replan: int | None, steps: int | None) -> None:
        self._inputs, self._outputs = inputs, policy._output_transform
        self._network = TorchNetwork(policy) if policy._is_pytorch_model else jax_network_of(policy)
        self.noise_shape: tuple[int, ...] = self._network.noise_shape
        self.steps = int(policy._sample_kwargs.get("num_steps", _DEFAULT_STEPS)) if steps is None else steps
        horizon = self.noise_shape[0]
        if self.steps < 1:
            raise DreamAvoidError(f"steps must be at least 1, not {self.steps}.")
        if replan is not None and not 1 <= replan <= horizon:
            raise DreamAvoidError(f"replan must be from 1 to the policy's horizon of {horizon}, not {replan}.")
        self.replan = replan
        self.default_replan = min(inputs.format.replan, horizon) if inputs.format else None
        self._clock = np.cumsum([1] + [-1 / self.steps] * self.steps, dtype=np.float32)

    @torch.no_grad()
    def encode(self, observation: Any) -> Prefix:
        return self._network.encode(self._inputs(observation))

    @torch.no_grad()
    def velocity(self, context: Prefix, x: Tensor, time: float) -> Tensor:
        return self._network.velocity(context, x, self._own_time(time))

    def decode(self, context: Prefix, x: Tensor) -> np.ndarray:
        # Output transforms take one chunk at a time, and write into it.
        outputs = [self._outputs({"state": context.state.copy(), "actions": chunk.copy()}) for chunk in x.numpy()]
        return np.array([output["actions"] for output in outputs], dtype=np.float32)

    def _own_time(self, time: float) -> float:
        """openpi counts time down in float32, and its time embedding magnifies the rounding 1,500-fold."""
        nearest = float(self._clock[np.abs(self._clock - time).argmin()])
        return nearest if abs(nearest - time) < 1e-5 else time
