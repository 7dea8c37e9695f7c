"""LeRobot's Diffusion Policy."""

from typing import Any

import torch
from torch import Tensor
from torch.nn.functional import interpolate

from dreamavoid_gym.policies.lerobot.processing import Batch, Context, LeRobotAdapter
from dreamavoid_gym.proposer.denoising import Denoiser


class Diffusion(LeRobotAdapter, Denoiser):
    reads_text = False

    def __init__(self, *parts: Any) -> None:
        super().__init__(*parts)
        self._model = self.policy.diffusion
        self.scheduler, self.steps = self._model.noise_scheduler, self._model.num_inference_steps
        self.noise_shape = (self.config.horizon, self.config.action_feature.shape[0])
        self.frames: int = self.config.n_obs_steps

    @staticmethod
    def cast(policy: Any, dtype: torch.dtype) -> None:
        policy.diffusion.unet.to(dtype)

    def encode(self, observations: Any) -> Context:
        inputs = [self._inputs(observation) for observation in (observations if self.frames > 1 else [observations])]
        batches = [self._preprocess(frame) for frame in inputs]
        history = {key: torch.stack([batch[key] for batch in batches], dim=1) for key in self.config.input_features}
        if self.config.image_features:
            history["observation.images"] = torch.stack([history[key] for key in self.config.image_features], dim=2)
        return Context(inputs[-1], self._model._prepare_global_conditioning(history))

    def join(self, contexts: list[Context]) -> Context:
        return Context({}, torch.cat([context.encoded for context in contexts]))

    def predict(self, context: Context, x: Tensor, timestep: Tensor) -> Tensor:
        weight = next(self._model.unet.parameters())
        condition = context.encoded.to(weight).expand(len(x), -1)
        with torch.autocast(weight.device.type, torch.bfloat16, enabled=weight.dtype == torch.bfloat16):
            return self._model.unet(x.to(weight), timestep.to(weight.device).expand(len(x)), global_cond=condition)

    def _actions(self, x: Tensor) -> Tensor:
        return x[:, self.frames - 1 :][:, : self.config.n_action_steps]

    def _inputs(self, observation: Any) -> Batch:
        """The others resize for themselves; this one would crop the wrong part of a larger image."""
        inputs = super()._inputs(observation)
        for key, shape in self._shapes.items():
            if len(shape) == 3 and inputs[key].shape[2:] != tuple(shape[1:]):
                inputs[key] = interpolate(inputs[key], tuple(shape[1:]), mode="bilinear", antialias=True)
        return inputs
