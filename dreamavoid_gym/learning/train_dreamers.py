"""Training the paper's evaluator (sections 3.3 and 3.4) and the GPC-RANK baseline."""

import copy

import torch
from torch import Tensor
from torch.nn.functional import huber_loss, mse_loss

from dreamavoid_gym.evaluator.dreamers import LastFrameEvaluator, ProgressEvaluator
from dreamavoid_gym.evaluator.value_model import ValueModel, value_loss
from dreamavoid_gym.evaluator.world_model import LatentWorldModel
from dreamavoid_gym.learning.columns import Column, derived, sample
from dreamavoid_gym.learning.fit import Trainer, draw
from dreamavoid_gym.learning.tables import Decisions, Frames
from dreamavoid_gym.trigger.encoders import DINO_SIDE, Encoder

WORLD_WIDTH = 160
SETBACK = -0.005  # A progress delta below this marks boundary or failure data.


def priority_pools(labels: Tensor, finishes: Tensor) -> list[tuple[Tensor, float]]:
    """Return the rows and batch share of completions (20%), setbacks and failures (40%), and steady progress (40%).

    Demonstrations hold no failures, so an empty pool's share goes to the others.
    """
    setbacks = (labels < SETBACK) & ~finishes
    pools = [(finishes, 0.2), (setbacks, 0.4), (~finishes & ~setbacks, 0.4)]
    total = sum(share for mask, share in pools if mask.any())
    return [(mask.nonzero()[:, 0], share / total) for mask, share in pools if mask.any()]


def priority_batch(pools: list[tuple[Tensor, float]], size: int) -> Tensor:
    return torch.cat([draw(rows, round(share * size)) for rows, share in pools])


def train_progress_evaluator(
    trainer: Trainer, frames: Frames, decisions: Decisions, start: Encoder | ProgressEvaluator, steps: int
) -> ProgressEvaluator:
    """Train a first evaluator for an encoder, or fine-tune a copy of an evaluator."""
    decisions = decisions.where(~decisions.sibling)  # They have only their last frame.
    if isinstance(start, ProgressEvaluator):
        evaluator = copy.deepcopy(start).requires_grad_(True)
    else:
        width, layers = value_size(start)
        evaluator = ProgressEvaluator(
            start.interface, start.size, decisions.future.shape[1], WORLD_WIDTH, width, layers
        )
        _fit_scales(evaluator.world, frames, decisions)
    seen = _train_world(trainer, evaluator.world, frames, decisions, decisions.future, steps)
    train_value_model(trainer, evaluator.value, seen, decisions, steps)
    return evaluator


def value_size(encoder: Encoder) -> tuple[int, int]:
    """Return the width and layers. The authors' suit DINOv2's 768 numbers a view at full size."""
    return (384, 3) if encoder.config.get("side") == DINO_SIDE else (64, 2)


def train_value_model(
    trainer: Trainer, value: ValueModel, seen: tuple[Column, ...], decisions: Decisions, steps: int
) -> None:
    """Learn from real and dreamed futures together."""
    present, motion, real, dreamed = seen
    pools = priority_pools(decisions.label, decisions.finishes)

    def loss() -> Tensor:
        rows = priority_batch(pools, 40)
        both = rows.repeat(2)
        values = value(present[both], motion[both], torch.cat([real[rows], dreamed[rows]]))
        return value_loss(values, decisions.label[both])

    trainer.fit("value model", value, loss, steps, rate=1e-3)


def train_last_frame_evaluator(
    trainer: Trainer, frames: Frames, decisions: Decisions, encoder: Encoder, steps: int
) -> LastFrameEvaluator:
    evaluator = LastFrameEvaluator(encoder.interface, encoder.size, WORLD_WIDTH)
    _fit_scales(evaluator.world, frames, decisions)
    last = decisions.future[:, -1:]
    present, motion, real, dreamed = _train_world(trainer, evaluator.world, frames, decisions, last, steps)

    def loss() -> Tensor:
        rows = draw(len(last), 128)
        both = rows.repeat(2)
        rewards = evaluator.judge(present[both], motion[both], torch.cat([real[rows], dreamed[rows]]))
        return huber_loss(rewards, frames.reward[last[both, 0]])

    trainer.fit("reward", evaluator.reward, loss, steps, rate=1e-3)
    return evaluator


def _fit_scales(world: LatentWorldModel, frames: Frames, decisions: Decisions) -> None:
    world.features.fit(sample(frames.features))
    world.motion.fit(frames.state[decisions.frame], decisions.chunk)


def _train_world(
    trainer: Trainer, world: LatentWorldModel, frames: Frames, decisions: Decisions, future: Tensor, steps: int
) -> tuple[Column, Tensor, Column, Column]:
    """Return each decision's present, motion, real future and dreamed future."""
    features, motion = frames.features, world.motion(frames.state[decisions.frame], decisions.chunk)
    present = derived(features, len(motion), lambda rows: world.features(features[decisions.frame[rows]]))
    real = derived(features, len(motion), lambda rows: world.features(features[future[rows]]))

    def loss() -> Tensor:
        rows = draw(len(real), 256)
        return mse_loss(world(present[rows], motion[rows]), real[rows])

    trainer.fit("world model", world, loss, steps, rate=3e-3)
    return present, motion, real, derived(features, len(motion), lambda rows: world(present[rows], motion[rows]))
