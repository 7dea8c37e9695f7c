"""Teaching an evaluator to see the geometry, in units that make the most of the contact."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import smooth_l1_loss

from dreamavoid_gym.data.episode import Episode
from dreamavoid_gym.errors import DreamAvoidError
from dreamavoid_gym.evaluator.perception import SightPerception
from dreamavoid_gym.evaluator.survival import SurvivalEvaluator
from dreamavoid_gym.learning.experience import Reader
from dreamavoid_gym.learning.fit import Trainer, draw
from dreamavoid_gym.learning.tables import Frames

_NARROWEST = 0.05  # Of `Focus.width`, in standard deviations.
_NEAR = 0.3  # Errors count in full within this many standard deviations of the contact, and less farther out.
_NOISE_FLOOR = 0.01


def fit_units(evaluator: SurvivalEvaluator, frames: Frames, reader: Reader, successes: Sequence[Episode]) -> None:
    perception, focus = evaluator.perception, evaluator.focus
    known = frames.critical & frames.geometry.isfinite().all(dim=1)
    geometry = frames.geometry[known]
    perception.features.fit(frames.features[frames.critical])
    perception.state.fit(frames.state[frames.critical])
    perception.geometry.fit(geometry)
    if isinstance(perception, SightPerception):
        _fit_tool_units(evaluator, perception, geometry)
    elif not successes[0].geometry.shape[1]:
        # Joints move together, and the miss is a small difference between them. Whitening brings it out.
        focus.mix.copy_(whitening(perception.geometry(geometry), _NOISE_FLOOR))
    touching = [
        reader.geometry(one)[np.minimum(one.contact_steps(), len(one.actions)).astype(int)] for one in successes
    ]
    at_contacts = standardised(evaluator, torch.tensor(np.array(touching), dtype=torch.float32))
    at_contacts = at_contacts[at_contacts.isfinite().flatten(1).all(dim=1)]
    if not len(at_contacts):
        raise DreamAvoidError("info['geometry'] is not finite at the contacts of any demonstration.")
    # Each number matters at the stage where successes agree on it most.
    width, stage = at_contacts.std(dim=0, correction=0).min(dim=0)
    focus.centre.copy_(at_contacts.mean(dim=0).gather(0, stage[None])[0])
    focus.width.copy_(width.clamp(_NARROWEST, 1))


def whitening(standard: Tensor, floor: float) -> Tensor:
    """Return the matrix that decorrelates standardised rows. `floor` keeps it from magnifying noise."""
    variances, axes = torch.linalg.eigh(standard.T @ standard / len(standard))
    return axes * (variances + floor).rsqrt() @ axes.T


def _fit_tool_units(evaluator: SurvivalEvaluator, perception: SightPerception, geometry: Tensor) -> None:
    # All are lengths, so they share one unit. Scaled one by one, a wrist's sway would count as much as a miss.
    unit = geometry[:, :3].var(dim=0).mean().sqrt()
    distances = geometry[:, :3].norm(dim=1)
    near = geometry[distances <= distances.quantile(0.2), :3]
    turn = torch.block_diag(torch.linalg.eigh(near.T @ near)[1], torch.eye(geometry.shape[1] - 3))  # To the approach.
    evaluator.focus.mix.copy_(perception.geometry.scale[:, None] * turn / unit)
    perception.moving.copy_(standardised(evaluator, geometry).std(dim=0) > 0)


def standardised(evaluator: SurvivalEvaluator, geometry: Tensor) -> Tensor:
    return evaluator.perception.geometry(geometry) @ evaluator.focus.mix


def train_perception(trainer: Trainer, evaluator: SurvivalEvaluator, frames: Frames, steps: int) -> None:
    """Learn from the simulator's geometry."""
    features, states = frames.features[frames.critical], frames.state[frames.critical]
    targets = standardised(evaluator, frames.geometry[frames.critical])
    known = targets.isfinite().all(dim=1).nonzero()[:, 0]

    def loss() -> Tensor:
        rows = draw(known, 64)
        guess = evaluator.perception(frames.views[rows], features[rows], states[rows])
        return geometry_error(evaluator, guess, targets[rows]).mean()

    trainer.fit("perception", evaluator.perception, loss, steps, rate=2e-3)


def train_perception_in_hindsight(trainer: Trainer, evaluator: SurvivalEvaluator, frames: Frames, steps: int) -> None:
    """Learn from where successes made contact, and that two frames of one approach must see the same goal.

    Successes alone teach that the goal is wherever the robot is heading. Agreement needs no label, so it also
    learns from failures, whose misses are what the evaluator has to see.
    """
    rows = frames.critical.nonzero()[:, 0]
    targets = standardised(evaluator, frames.geometry[rows])
    known, poses = targets.isfinite().all(dim=1, keepdim=True), standardised(evaluator, frames.track[rows])
    usable = ((frames.reward[rows] >= 0) & frames.lived[rows]).nonzero()[:, 0]
    stages = (frames.contact_steps < frames.step[:, None]).sum(dim=1)
    approaches = (frames.episode * (frames.contact_steps.shape[1] + 1) + stages)[rows[usable]]
    _, approach, lengths = approaches.unique_consecutive(return_inverse=True, return_counts=True)
    starts, lengths = (lengths.cumsum(dim=0) - lengths)[approach], lengths[approach]

    def loss() -> Tensor:
        firsts = draw(len(usable), 32)
        pairs = usable[torch.cat([firsts, starts[firsts] + (torch.rand(32) * lengths[firsts]).long()])]
        guess = evaluator.perception(frames.views[pairs], frames.features[rows[pairs]], frames.state[rows[pairs]])
        errors = geometry_error(evaluator, guess, targets[pairs].nan_to_num()) * known[pairs]
        goals, same_goals = (poses[pairs] - guess).chunk(2)
        return errors.mean() + smooth_l1_loss(goals, same_goals, beta=0.02)

    trainer.fit("perception", evaluator.perception, loss, steps, rate=4e-3)


@torch.no_grad()
def perceive(evaluator: SurvivalEvaluator, frames: Frames, rows: Tensor) -> Tensor:
    """Return the geometry that the evaluator sees in these critical frames."""
    view_rows = frames.critical.cumsum(dim=0) - 1
    distinct, places = rows.unique(return_inverse=True)
    seen = [
        evaluator.perception(frames.views[view_rows[batch]], frames.features[batch], frames.state[batch])
        for batch in distinct.split(256)
    ]
    return torch.cat(seen)[places]


def geometry_error(evaluator: SurvivalEvaluator, guess: Tensor, truth: Tensor) -> Tensor:
    """Nearly the absolute error, which keeps working on the last fraction of a millimetre."""
    nearness = _NEAR / ((truth - evaluator.focus.centre).square() + _NEAR**2).sqrt()
    strictness = (evaluator.focus.width.min() / evaluator.focus.width).sqrt()  # Less where successes vary.
    return smooth_l1_loss(guess, truth, beta=0.02, reduction="none") * nearness * strictness
