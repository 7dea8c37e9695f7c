"""LeRobot's GR00T, which is N1.7."""

from typing import Any

import torch
from torch import Tensor

from dreamavoid_gym.policies.groot_head import head_velocity
from dreamavoid_gym.policies.lerobot.processing import Context, LeRobotAdapter


class Groot(LeRobotAdapter):
    def __init__(self, *parts: Any) -> None:
        super().__init__(*parts)
        self._model = self.policy._groot_model
        self._head = self._model.action_head
        self.noise_shape: tuple[int, ...] = (self._head.config.action_horizon, self._head.action_dim)
        self.steps: int = self._head.num_inference_timesteps
        self.default_replan = self.policy._action_queue_steps

    @staticmethod
    def cast(policy: Any, dtype: torch.dtype) -> None:
        policy.to(dtype).config.use_bf16 = dtype == torch.bfloat16

    def encode(self, observation: Any) -> Context:
        inputs = self._inputs(observation)
        batch = self.policy._filter_groot_inputs(self._preprocess(inputs), include_action=False)
        with self._precision():
            for_backbone, for_head = self._model.prepare_input(batch)
            seen = self._model.backbone(for_backbone)
            return Context(inputs, (self._head._encode_features(seen, for_head), seen, for_head.embodiment_id))

    def velocity(self, context: Context, x: Tensor, time: float) -> Tensor:
        features, seen, embodiment = context.encoded
        with self._precision():
            return head_velocity(self._head, features, seen, embodiment, x, time)

    def _actions(self, x: Tensor) -> Tensor:
        return x[:, : self.policy._resolve_prediction_horizon(x)]

    def _precision(self) -> torch.autocast:
        return torch.autocast(self._model.device.type, torch.bfloat16, enabled=self.config.use_bf16)
