"""`PI0Pytorch`, split into the part that runs once and the part that runs at every step."""

from functools import cache
from typing import Any

import jax
import numpy as np
import torch
from openpi.models.model import Observation
from openpi.models_pytorch.pi0_pytorch import make_att_2d_masks
from torch import Tensor

from dreamavoid_gym.policies.openpi.prefix import Prefix
from dreamavoid_gym.policies.shared_prefix import side_by_side


class TorchNetwork:
    def __init__(self, policy: Any) -> None:
        self._model = policy._model
        self.noise_shape = (self._model.config.action_horizon, self._model.config.action_dim)
        both = self._model.paligemma_with_expert
        for transformer in (both.paligemma.language_model, both.gemma_expert.model):
            transformer.config._attn_implementation = "eager"  # As openpi itself sets it on every call.

    def encode(self, inputs: dict[str, Any]) -> Prefix:
        model, device = self._model, self._model.action_in_proj.weight.device
        batch = jax.tree.map(lambda leaf: torch.from_numpy(np.array(leaf)).to(device)[None], inputs)
        *seen, state = model._preprocess_observation(Observation.from_dict(batch), train=False)
        tokens, valid, blocks = model.embed_prefix(*seen)
        _, keys_and_values = model.paligemma_with_expert.forward(
            attention_mask=model._prepare_attention_masks_4d(make_att_2d_masks(valid, blocks)),
            position_ids=valid.cumsum(dim=1) - 1,
            inputs_embeds=[tokens, None],
            use_cache=True,
        )
        suffix_mask = make_att_2d_masks(*self._embed(state, torch.zeros(1, *self.noise_shape), 1.0)[1:3])

        @cache
        def layout(count: int) -> tuple[Tensor, Tensor]:
            mask, positions = side_by_side(valid, suffix_mask, count)
            return model._prepare_attention_masks_4d(mask), positions

        return Prefix(np.array(inputs["state"]), state, keys_and_values, layout)

    def velocity(self, prefix: Prefix, x: Tensor, time: float) -> Tensor:
        tokens, _, _, condition = self._embed(prefix.observation, x, time)
        mask, positions = prefix.layout(len(x))
        (_, hidden), _ = self._model.paligemma_with_expert.forward(
            attention_mask=mask,
            position_ids=positions,
            past_key_values=prefix.cache,
            inputs_embeds=[None, tokens.flatten(0, 1)[None]],
            use_cache=False,
            adarms_cond=[None, None if condition is None else condition[:1]],
        )
        actions = hidden.reshape(tokens.shape)[:, -x.shape[1] :]  # π0 puts a token for the state first.
        return self._model.action_out_proj(actions.float()).to(x)

    def _embed(self, state: Tensor, x: Tensor, time: float) -> tuple[Any, ...]:
        x = x.to(state.device)
        return self._model.embed_suffix(state.expand(len(x), -1), x, x.new_full((len(x),), time))
