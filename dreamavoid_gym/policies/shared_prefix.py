"""N candidates as one long sequence, so that they share a transformer's prefix cache without copies of it."""

import torch
from torch import Tensor


def side_by_side(prefix_valid: Tensor, suffix_mask: Tensor, count: int) -> tuple[Tensor, Tensor]:
    """Return the attention mask (B, N·S, P + N·S) and the positions (B, N·S) of `count` suffixes laid end to end.

    `prefix_valid` is (B, P) and one suffix's own mask is (1, S, S). Each sees the prefix and itself, never another.
    """
    length = suffix_mask.shape[1]
    own = torch.block_diag(*[suffix_mask[0]] * count).expand(len(prefix_valid), -1, -1)
    mask = torch.cat([prefix_valid[:, None].expand(-1, count * length, -1), own], dim=2)
    positions = prefix_valid.sum(dim=1, keepdim=True) + torch.arange(length, device=mask.device).repeat(count)
    return mask, positions
