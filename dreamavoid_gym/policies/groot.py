"""Isaac-GR00T N1.6: its `Gr00tPolicy`, with the backbone run once for all candidates."""

import inspect
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch import Tensor

from dreamavoid_gym.errors import DreamAvoidError
from dreamavoid_gym.policies.groot_checkpoint import check_model_type, read_policy
from dreamavoid_gym.policies.groot_format import DEFAULT_REPLAN, GrootFormat
from dreamavoid_gym.policies.groot_head import head_velocity

_LOOP_PARAMETERS = ["backbone_features", "state_features", "embodiment_id", "backbone_output"]


@dataclass(frozen=True)
class _Context:
    features: Any
    backbone_output: Any
    embodiment_id: Tensor
    states: dict[str, np.ndarray]  # (1, frames, size). Relative actions start from the last.


class GrootPolicy:
    """Adapts a `Gr00tPolicy`, bare or in its sim wrapper. `keys` and `instruction` are `ObservationMap`'s."""

    default_replan = DEFAULT_REPLAN

    def __init__(
        self,
        policy: Any,
        *,
        replan: int | None = None,
        keys: Mapping[str, str] | None = None,
        instruction: str | None = None,
    ) -> None:
        self.policy = _checked(policy)
        self._head = self.policy.model.action_head
        self._normaliser, self._tag = self.policy.processor.state_action_processor, self.policy.embodiment_tag
        statistics = self._normaliser.norm_params[self._tag.value]["state"]
        sizes = {name: int(group["dim"]) for name, group in statistics.items()}
        self._format = GrootFormat(self.policy.get_modality_config(), keys, instruction, sizes)
        self.noise_shape: tuple[int, ...] = (self._head.action_horizon, self._head.action_dim)
        self.steps: int = self._head.num_inference_timesteps
        self.replan, self.frames = replan, self._format.frames

    @torch.no_grad()
    def encode(self, observation: Any) -> _Context:
        from gr00t.data.types import MessageType
        from gr00t.policy.gr00t_policy import _rec_to_dtype

        policy, nested = self.policy, self._format.observation(observation)
        step = policy._to_vla_step_data(policy._unbatch_observation(nested)[0])
        batch = policy.collate_fn([policy.processor([{"type": MessageType.EPISODE_STEP.value, "content": step}])])
        # The library rounds its inputs to bfloat16, whatever the model's dtype.
        backbone_input, action_input = policy.model.prepare_input(**_rec_to_dtype(batch, torch.bfloat16))
        backbone_output = policy.model.backbone(backbone_input)
        features = self._head._encode_features(backbone_output, action_input)
        return _Context(features, backbone_output, action_input.embodiment_id, nested["state"])

    @torch.no_grad()
    def velocity(self, context: _Context, x: Tensor, time: float) -> Tensor:
        return head_velocity(self._head, context.features, context.backbone_output, context.embodiment_id, x, time)

    def decode(self, context: _Context, x: Tensor) -> np.ndarray:
        chunks = np.full((len(x), self._format.horizon, self._normaliser.get_action_dim(self._tag.value)), np.nan)
        # The library would clip infinity to a valid action, and raise for the whole batch on one NaN rotation.
        finite = x.flatten(1).isfinite().all(dim=1).numpy()
        if finite.any():
            states = {name: state.repeat(finite.sum(), axis=0) for name, state in context.states.items()}
            chunks[finite] = self._format.chunks(
                self.policy.processor.decode_action(x.numpy()[finite], self._tag, states)
            )
        return chunks.astype(np.float32)


adapt = GrootPolicy


def load_groot(
    target: str,
    *,
    embodiment: str | None = None,
    device: str | None = None,
    dtype: str = "bfloat16",
    replan: int | None = None,
    keys: Mapping[str, str] | None = None,
    instruction: str | None = None,
) -> GrootPolicy:
    return GrootPolicy(
        read_policy(target, embodiment, device, dtype), replan=replan, keys=keys, instruction=instruction
    )


def _checked(policy: Any) -> Any:
    """Return the bare policy, unless its `get_action` could do something that this adapter would leave out."""
    if _acts_as(policy, "Gr00tSimPolicyWrapper"):
        policy = policy.policy
    if not _acts_as(policy, "Gr00tPolicy"):
        raise DreamAvoidError(
            f"There is no adapter for this {type(policy).__name__}. From Isaac-GR00T N1.6, pass a Gr00tPolicy or its "
            "Gr00tSimPolicyWrapper, with get_action not overridden; for a server, pass 'tcp://HOST:PORT'."
        )
    check_model_type(policy.model.config.model_type, "This Gr00tPolicy")
    found = list(inspect.signature(policy.model.action_head.get_action_with_features).parameters)
    if found != _LOOP_PARAMETERS:
        raise DreamAvoidError(
            f"This Isaac-GR00T has changed N1.6's sampling loop: get_action_with_features takes {found}, "
            f"and this adapter needs {_LOOP_PARAMETERS}."
        )
    return policy


def _acts_as(policy: Any, library_class: str) -> bool:
    owner = next((kind for kind in type(policy).__mro__ if {"get_action", "_get_action"} & vars(kind).keys()), object)
    return owner.__name__ == library_class and owner.__module__.startswith("gr00t.")
