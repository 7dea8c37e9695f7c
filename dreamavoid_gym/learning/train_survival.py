"""Training the `dreamavoid` evaluator's dream and judges on what its perception sees, and the control without one."""

from collections.abc import Callable
from dataclasses import dataclass

import torch
from torch import Tensor, nn
from torch.nn.functional import binary_cross_entropy_with_logits, pad

from dreamavoid_gym.evaluator.perception import PATH_FRAMES, PerceivingEvaluator
from dreamavoid_gym.evaluator.survival import FAILS, GOES_ON, SUCCEEDS, DreamlessEvaluator, SurvivalEvaluator
from dreamavoid_gym.evaluator.world_model import dream_offsets
from dreamavoid_gym.learning.fit import Trainer, draw
from dreamavoid_gym.learning.tables import Decisions, Frames
from dreamavoid_gym.learning.train_perception import geometry_error, perceive

_BLOCKED = 2  # Steps before a failure in which the part no longer moves freely. A dream of that would blur the rest.
_LATER_WEIGHT = 0.3


@dataclass(frozen=True)
class _Cases:
    """The critical decisions, as the evaluator would meet them."""

    decisions: Decisions
    geometry: Tensor
    motion: Tensor
    weights: Tensor  # (cases, judges)

    @classmethod
    def of(cls, evaluator: PerceivingEvaluator, eyes: SurvivalEvaluator, frames: Frames, every: Decisions) -> "_Cases":
        decisions = every.where(frames.critical[every.frame] & (every.ends_in > 0))
        states = frames.state[decisions.frame]
        evaluator.motion.fit(states, decisions.chunk)
        # Each judge sees its own bootstrap sample of whole episodes, so they disagree where data is thin.
        weights = torch.poisson(torch.ones(len(frames.step), evaluator.config["judges"]))
        geometry, motion = perceive(eyes, frames, decisions.frame), evaluator.motion(states, decisions.chunk)
        return cls(decisions, geometry, motion, weights[frames.episode[decisions.frame]])


def train_dream_and_judges(
    trainer: Trainer,
    evaluator: SurvivalEvaluator,
    frames: Frames,
    decisions: Decisions,
    steps: int,
    watch: Callable[[Decisions], Tensor] | None = None,  # For an evaluator that knows a chunk by its video.
) -> None:
    cases = _Cases.of(evaluator, evaluator, frames, decisions)
    decisions, geometry = cases.decisions, cases.geometry
    motion = watch(decisions) if watch else cases.motion
    marks = torch.from_numpy(dream_offsets(evaluator.interface.replan, PATH_FRAMES))
    lasts, ends_in, success = decisions.lasts[:, None], decisions.ends_in[:, None], decisions.success[:, None]
    finishes = decisions.finishes[:, None]
    paths = geometry[:, None] + decisions.path * evaluator.perception.geometry.gain @ evaluator.focus.mix
    free = (marks <= lasts) & (finishes | (marks <= ends_in - _BLOCKED)) & paths.isfinite().all(dim=2)
    paths = paths.nan_to_num()

    def dream_loss() -> Tensor:
        rows = draw(len(geometry), 256)
        errors = geometry_error(evaluator, evaluator.dream(geometry[rows], motion[rows]), paths[rows])
        return (errors * free[rows, :, None]).mean()

    trainer.fit("dream", nn.ModuleList([evaluator.lag, evaluator.change]), dream_loss, 2 * steps, rate=3e-3)
    # The judges learn from dreams of perceived geometry, so their chances allow for the errors of both.
    with torch.no_grad():
        dreams = evaluator.dream(geometry, motion)
    entered, over = pad(marks[:-1], (1, 0)) < lasts.minimum(ends_in), marks >= ends_in
    endings = torch.where(over, torch.where(finishes, SUCCEEDS, FAILS), GOES_ON)
    # A chunk can doom an episode long before it fails, so what survives is labelled by the episode's outcome.
    goes_on = entered & ~over & success.isfinite()

    def judge_loss() -> Tensor:
        rows = draw(len(geometry), 128)
        now, later = evaluator.judge(geometry[rows], dreams[rows])
        surprise = -now.log_softmax(dim=3).take_along_dim(endings[rows, :, None, None], dim=3)[..., 0]
        outcomes = success[rows, None].nan_to_num().expand_as(later)
        doubt = binary_cross_entropy_with_logits(later, outcomes, reduction="none")
        losses = surprise * entered[rows, :, None] + _LATER_WEIGHT * doubt * goes_on[rows, :, None]
        return (losses * cases.weights[rows, None]).mean()

    trainer.fit("judges", evaluator.judges, judge_loss, steps, rate=4e-3, decay=0.05)


def train_dreamless(
    trainer: Trainer, frames: Frames, decisions: Decisions, eyes: SurvivalEvaluator, steps: int
) -> DreamlessEvaluator:
    evaluator = DreamlessEvaluator(eyes.interface, **{key: one for key, one in eyes.config.items() if key != "memory"})
    evaluator.perception, evaluator.focus = eyes.perception, eyes.focus
    cases = _Cases.of(evaluator, eyes, frames, decisions.where(decisions.success.isfinite()))

    def loss() -> Tensor:
        rows = draw(len(cases.geometry), 256)
        logits = evaluator.logits(cases.geometry[rows], cases.motion[rows])
        outcomes = cases.decisions.success[rows, None].expand_as(logits)
        return binary_cross_entropy_with_logits(logits, outcomes, cases.weights[rows])

    trainer.fit("judges", evaluator.judges, loss, steps, rate=2e-3, decay=0.1)
    return evaluator
