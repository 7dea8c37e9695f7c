"""π0.5, π0 and SmolVLA: a vision-language prefix, cached once, and an action expert that attends to it."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor
from torch.nn.functional import pad

from dreamavoid_gym.errors import DreamAvoidError
from dreamavoid_gym.policies.lerobot.processing import Batch, Context, LeRobotAdapter
from dreamavoid_gym.policies.shared_prefix import side_by_side

_TOKENS, _TOKEN_MASK = "observation.language.tokens", "observation.language.attention_mask"
_STATE = "observation.state"


@dataclass(frozen=True)
class _Prefix:
    valid: Tensor
    cache: Any
    state: Tensor


class _PrefixedFlow(LeRobotAdapter, ABC):
    masks_cameras = True

    def __init__(self, *parts: Any) -> None:
        from lerobot.policies.common import vla_utils

        super().__init__(*parts)
        self._utils, self._model = vla_utils, self.policy.model
        self.noise_shape: tuple[int, ...] = (self.config.chunk_size, self.config.max_action_dim)

    @abstractmethod
    def _embed_prefix(self, batch: Batch) -> tuple[Tensor, Tensor, Tensor]:
        """Return the tokens, which of them are valid, and where each block of attention starts."""

    @abstractmethod
    def _attend(self, tokens: list[Tensor | None], mask: Tensor, positions: Tensor, cache: Any, *time: Any) -> Any:
        """Run the prefix or the suffix of `tokens`, and return both outputs and the cache."""

    def _embed_suffix(self, state: Tensor, x: Tensor, times: Tensor) -> tuple[Any, ...]:
        return self._model.embed_suffix(x, times)

    def encode(self, observation: Any) -> Context:
        inputs = self._inputs(observation)
        batch = self._preprocess(inputs)
        tokens, valid, starts = self._embed_prefix(batch)
        # Nothing attends to padding, so leaving it out changes only the time taken.
        keep = valid[0]
        mask = self._utils.make_att_2d_masks(valid, starts)[:, keep][:, :, keep]
        positions = torch.arange(mask.shape[1], device=mask.device)[None]
        cache = self._attend([tokens[:, keep], None], mask, positions, None)[1]
        return Context(inputs, _Prefix(valid[:, keep], cache, batch[_STATE]))

    def join(self, contexts: list[Context]) -> Context:
        prefixes = [context.encoded for context in contexts]
        gaps = [max(other.valid.shape[1] for other in prefixes) - prefix.valid.shape[1] for prefix in prefixes]

        def padded(parts: Any, *inner_axes: int) -> Tensor:
            return torch.cat([pad(part, (*inner_axes, 0, gap)) for part, gap in zip(parts, gaps, strict=True)])

        layers = (zip(*layer, strict=True) for layer in zip(*(prefix.cache for prefix in prefixes), strict=True))
        cache = [(padded(keys, 0, 0), padded(values, 0, 0), windows[0]) for keys, values, windows in layers]
        states = torch.cat([prefix.state for prefix in prefixes])
        return Context({}, _Prefix(padded(prefix.valid for prefix in prefixes), cache, states))

    def velocity(self, context: Context, x: Tensor, time: float) -> Tensor:
        prefix, projection = context.encoded, self._model.action_out_proj
        times = torch.full((len(x),), time, device=prefix.valid.device)
        tokens, valid, starts, *condition = self._embed_suffix(prefix.state, x.to(projection.weight), times)
        rows = len(prefix.valid)
        own_mask = self._utils.make_att_2d_masks(valid[:1], starts[:1])
        mask, positions = side_by_side(prefix.valid, own_mask, len(x) // rows)
        cache = self._utils.clone_past_key_values(prefix.cache)  # A forward pass appends to it.
        suffix = tokens.reshape(rows, -1, tokens.shape[2])
        (_, hidden), _ = self._attend([None, suffix], mask, positions, cache, *condition)
        return projection(hidden.view(tokens.shape)[:, -x.shape[1] :].to(projection.weight)).to(x)


class Pi05(_PrefixedFlow):
    def __init__(self, *parts: Any) -> None:
        super().__init__(*parts)
        if any(getattr(self.config, f"use_{kind}_memory", False) for kind in ("visual", "proprioceptive")):
            raise DreamAvoidError("π0.5 with visual or proprioceptive memory is not supported.")
        self.steps: int = self.config.num_inference_steps
        self._experts = self._model.paligemma_with_expert

    def _embed_prefix(self, batch: Batch) -> tuple[Tensor, Tensor, Tensor]:
        images, present = self.policy._preprocess_images(batch)
        count = sum(key in batch for key in self.config.image_features)  # Masked stand-ins follow the real ones.
        return self._model.embed_prefix(images[:count], present[:count], batch[_TOKENS], batch[_TOKEN_MASK])

    def _attend(self, tokens: list[Tensor | None], mask: Tensor, positions: Tensor, cache: Any, *time: Any) -> Any:
        for model in (self._experts.paligemma.model.language_model, self._experts.gemma_expert.model):
            model.config._attn_implementation = "eager"  # As the policy itself sets it on every call.
        return self._experts.forward(
            attention_mask=self._utils.prepare_attention_masks_4d(mask),
            position_ids=positions,
            past_key_values=cache,
            inputs_embeds=tokens,
            use_cache=cache is None,
            adarms_cond=[None, time[0][:1] if time and time[0] is not None else None],
        )


class Pi0(Pi05):
    def _embed_suffix(self, state: Tensor, x: Tensor, times: Tensor) -> tuple[Any, ...]:
        return self._model.embed_suffix(self.policy.prepare_state({_STATE: state}).expand(len(x), -1), x, times)


class SmolVLA(_PrefixedFlow):
    def __init__(self, *parts: Any) -> None:
        super().__init__(*parts)
        self.steps: int = self.config.num_steps

    @staticmethod
    def cast(policy: Any, dtype: torch.dtype) -> None:
        policy.model.vlm_with_expert.to(dtype)

    def _embed_prefix(self, batch: Batch) -> tuple[Tensor, Tensor, Tensor]:
        batch = self.policy._prepare_batch({**batch, _STATE: batch[_STATE].clone()})
        images, state = self.policy.prepare_images(batch), self.policy.prepare_state(batch)
        return self._model.embed_prefix(*images, batch[_TOKENS], batch[_TOKEN_MASK], state=state)

    def _attend(self, tokens: list[Tensor | None], mask: Tensor, positions: Tensor, cache: Any, *time: Any) -> Any:
        return self._model.vlm_with_expert.forward(
            attention_mask=mask, position_ids=positions, past_key_values=cache, inputs_embeds=tokens, use_cache=True
        )

    def _actions(self, x: Tensor) -> Tensor:
        return self.policy._pi_aloha_encode_actions(x) if self.config.adapt_to_pi_aloha else x
