"""The velocity of GR00T's action head, which Isaac-GR00T's N1.6 and LeRobot's N1.7 share."""

import copy
from fractions import Fraction
from typing import Any

import torch
from torch import Tensor, nn


def head_velocity(
    head: Any, features: Any, backbone_output: Any, embodiment_id: Tensor, x: Tensor, time: float
) -> Tensor:
    """Return noise minus action for the N candidates `x`, where `time` is 1 at pure noise.

    `features` (from `head._encode_features`), `backbone_output` and `embodiment_id` are for a batch of one.
    The head's own time and velocity run the other way.
    """
    count, horizon, _ = x.shape
    tokens = features["backbone_features"]
    # The head truncates k/K to a bucket, and 1 − (1 − k/K) can fall into the one below.
    progress = float(Fraction(1 - time).limit_denominator())
    bucket = torch.full((1,), int(progress * head.num_timestep_buckets), device=tokens.device)

    # These layers act on each token alone, and would copy the embodiment's weights for every row of a batch.
    actions = head.action_encoder(_as_one(x.to(tokens)), bucket, embodiment_id).reshape(count, horizon, -1)
    if head.config.add_pos_embed:
        actions = actions + head.position_embedding(torch.arange(horizon, device=tokens.device))
    masks = ("image_mask", "backbone_attention_mask") if head.config.use_alternate_vl_dit else ()
    hidden = _sharing_attention(head.model)(
        hidden_states=torch.cat([features["state_features"].expand(count, -1, -1), actions], dim=1),
        encoder_hidden_states=tokens.expand(count, -1, -1),
        timestep=bucket.expand(count),
        **{name: backbone_output[name].expand(count, -1) for name in masks},
    )
    return -head.action_decoder(_as_one(hidden[:, -horizon:]), embodiment_id).reshape(x.shape).to(x)


class _SharedCrossAttention(nn.Module):
    """Queries do not see each other, so all candidates can attend to one projection of the vision-language tokens."""

    def __init__(self, attention: nn.Module) -> None:
        super().__init__()
        self.attention = attention

    def forward(self, queries: Tensor, encoder_hidden_states: Tensor | None, attention_mask: Tensor | None) -> Tensor:
        if encoder_hidden_states is None:
            return self.attention(queries, attention_mask=attention_mask)
        mask = None if attention_mask is None else attention_mask[:1]
        return self.attention(_as_one(queries), encoder_hidden_states[:1], mask).reshape(queries.shape)


def _sharing_attention(transformer: Any) -> nn.Module:
    blocks = [_with(block, attn1=_SharedCrossAttention(block.attn1)) for block in transformer.transformer_blocks]
    return _with(transformer, transformer_blocks=nn.ModuleList(blocks))


def _with(module: nn.Module, **children: nn.Module) -> nn.Module:
    """Return a module with the same weights and other children, leaving the user's own as it is."""
    twin = copy.copy(module)
    twin._modules = {**module._modules, **children}
    return twin


def _as_one(batch: Tensor) -> Tensor:
    return batch.flatten(0, 1)[None]
