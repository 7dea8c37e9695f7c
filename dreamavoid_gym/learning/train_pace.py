"""Training the evaluator for tasks that fail only by running out of time. Every step teaches it, not only decisions."""

import math
from collections.abc import Iterable, Sequence

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits, smooth_l1_loss

from dreamavoid_gym.data.episode import Episode
from dreamavoid_gym.evaluator.pace import PaceEvaluator
from dreamavoid_gym.interface import Interface
from dreamavoid_gym.learning.fit import Trainer, draw
from dreamavoid_gym.learning.train_perception import whitening

_NARROWEST = 0.01  # Of `Focus.width`, in standard deviations.
_NOISE_FLOOR = 1e-3


def only_time_runs_out(episodes: Sequence[Episode]) -> bool:
    """Say whether some succeed and some do not, yet none fails irreversibly."""
    return {one.success for one in episodes} == {True, False} and not any(one.failed[-1] for one in episodes)


def train_pace(trainer: Trainer, interface: Interface, episodes: Sequence[Episode], steps: int) -> PaceEvaluator:
    evaluator, successes = PaceEvaluator(interface), [one for one in episodes if one.success]
    before, actions = _joined(one.states[:-1] for one in episodes), _joined(one.actions for one in episodes)
    evaluator.state.fit(before)
    evaluator.action.fit(actions)
    before, actions = evaluator.state(before), evaluator.action(actions)
    after = evaluator.state(_joined(one.states[1:] for one in episodes))
    goals = evaluator.state(_joined(one.states[-1:] for one in successes))
    evaluator.focus.centre.copy_(goals.mean(dim=0))
    evaluator.focus.width.copy_(goals.std(dim=0, correction=0).clamp(_NARROWEST, 1))
    evaluator.mix.copy_(whitening(torch.cat([before, actions], dim=1), _NOISE_FLOOR))
    evaluator.stride.copy_((after - before).abs().mean(dim=0))
    strides = ((after - before) / evaluator.stride).nan_to_num()  # 0 / 0 where a number never moves.
    # A success's worth falls by a factor of e over half of the time that one usually takes.
    discount = math.exp(-2 / np.mean([len(one.actions) for one in successes]))
    worths = _joined(one.success * discount ** np.arange(len(one.actions))[::-1] for one in episodes)

    def dream_loss() -> Tensor:
        rows = draw(len(before), 256)  # Nearly the absolute error, so that an angle's wrapping counts for little.
        return smooth_l1_loss(evaluator.strides(before[rows], actions[rows]), strides[rows], beta=0.1)

    def value_loss() -> Tensor:
        rows = draw(len(after), 256)
        return binary_cross_entropy_with_logits(evaluator.logits(after[rows]), worths[rows])

    trainer.fit("dream", evaluator.change, dream_loss, 4 * steps, rate=5e-3)
    trainer.fit("value", evaluator.value, value_loss, math.ceil(steps / 2), rate=3e-3)
    return evaluator


def _joined(arrays: Iterable[np.ndarray]) -> Tensor:
    return torch.tensor(np.concatenate(list(arrays)), dtype=torch.float32)
