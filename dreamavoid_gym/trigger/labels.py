"""The trigger's targets and loss."""

import torch
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits


def soft_onset_labels(steps: Tensor, onsets: Tensor, beta: float = 5.0) -> Tensor:
    """Return sigmoid((t − onset) / β) for steps (frames,) and onsets (stages,) or (frames, stages).

    They stay high after contact: the scheduler, not the label, prevents a second intervention.
    """
    return torch.sigmoid((steps[:, None] - onsets) / beta)


def positive_weights(labels: Tensor) -> Tensor:
    """Return N₋ / N₊ for each stage, counted on the hard targets t ≥ onset."""
    positives = (labels >= 0.5).sum(dim=0)
    return (len(labels) - positives).clamp(min=1) / positives.clamp(min=1)


def trigger_loss(logits: Tensor, labels: Tensor, weights: Tensor) -> Tensor:
    """Return −mean[w₊·y·log p + (1 − y)·log(1 − p)], summed over stages."""
    return binary_cross_entropy_with_logits(logits, labels, pos_weight=weights, reduction="none").mean(dim=0).sum()
