"""N1.6's backbone on PyTorch's attention, for where FlashAttention cannot run: on a CPU, and in float32."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any
from unittest.mock import patch

import torch
from torch import Tensor, nn
from torch.nn.functional import scaled_dot_product_attention

_PER_IMAGE = "dreamavoid_sdpa_per_image"


@contextmanager
def flash_attention_unchecked() -> Iterator[None]:
    """Let a backbone be built. It hard-codes FlashAttention, which transformers refuses without a GPU."""
    from transformers import PreTrainedModel

    with patch.object(PreTrainedModel, "_check_and_enable_flash_attn_2"):
        yield


def use_torch_attention(eagle: Any) -> None:
    from transformers import AttentionInterface

    AttentionInterface.register(_PER_IMAGE, attend_per_image)
    eagle.language_model.config._attn_implementation = "sdpa"
    eagle.vision_model.config._attn_implementation = _PER_IMAGE


def attend_per_image(
    module: nn.Module,
    query: Tensor,
    key: Tensor,
    value: Tensor,
    mask: None,
    *,
    scaling: float,
    seq_len_list: list[int],
    **_: Any,
) -> tuple[Tensor, None]:
    """The vision tower packs all images into one sequence, so under plain "sdpa" the cameras would see each other."""
    images = zip(*(part.split(seq_len_list, dim=2) for part in (query, key, value)), strict=True)
    attended = torch.cat([scaled_dot_product_attention(q, k, v, scale=scaling) for q, k, v in images], dim=2)
    return attended.transpose(1, 2), None
