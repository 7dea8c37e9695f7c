"""Training the `dreamavoid` evaluator: perception, then the dream, then the judges."""

import torch
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits, smooth_l1_loss

from dreamavoid_gym.errors import DreamAvoidError
from dreamavoid_gym.evaluator.outcome import OutcomeEvaluator, Perception
from dreamavoid_gym.learning.experience import Decisions, Frames
from dreamavoid_gym.learning.fit import Trainer, draw
from dreamavoid_gym.trigger.encoders import Encoder


def train_outcome_evaluator(
    trainer: Trainer, frames: Frames, decisions: Decisions, encoder: Encoder, perception_steps: int, steps: int
) -> OutcomeEvaluator:
    evaluator = OutcomeEvaluator(encoder.interface, encoder.size, frames.geometry.shape[1])
    perceived = _train_perception(trainer, evaluator.perception, frames, perception_steps)

    at = decisions.frame[decisions.intervened]
    chunks, outcomes = decisions.chunk[decisions.intervened], decisions.success[decisions.intervened]
    evaluator.motion.fit(frames.state[at], chunks)
    geometry, motion = perceived[at], evaluator.motion(frames.state[at], chunks)
    paths = geometry[:, None] + decisions.path[decisions.intervened] * evaluator.perception.geometry.gain

    def dream_loss() -> Tensor:
        rows = draw(len(at), 256)
        return _known_error(evaluator.dream(geometry[rows], motion[rows]), paths[rows])

    trainer.fit("dream", evaluator.change, dream_loss, 2 * steps, rate=3e-3)
    with torch.no_grad():
        dreams = evaluator.dream(geometry, motion)
    # A chunk can doom an episode long before it fails, so the label is the episode's outcome.
    # Each judge sees its own bootstrap sample of whole episodes, so they disagree where data is thin.
    episodes = (frames.step == 0).cumsum(dim=0) - 1
    weights = torch.poisson(torch.ones(int(episodes[-1]) + 1, len(evaluator.judges)))[episodes[at]]

    def judge_loss() -> Tensor:
        rows = draw(len(at), 256)
        logits = evaluator.judge(geometry[rows], dreams[rows])
        return binary_cross_entropy_with_logits(logits, outcomes[rows, None].expand_as(logits), weights[rows])

    trainer.fit("judges", evaluator.judges, judge_loss, steps, rate=2e-3, decay=0.1)
    return evaluator


def _train_perception(trainer: Trainer, perception: Perception, frames: Frames, steps: int) -> Tensor:
    """Return the geometry that the trained model sees in each critical frame, by frame row."""
    features, states = frames.features[frames.critical], frames.state[frames.critical]
    geometry = frames.geometry[frames.critical]
    known = geometry.isfinite().all(dim=1).nonzero()[:, 0]
    if not len(known):
        raise DreamAvoidError("No rollout had a critical phase to learn from. Use more --explorations and a new --out.")
    perception.features.fit(features)
    perception.state.fit(states)
    perception.geometry.fit(geometry[known])
    targets = perception.geometry(geometry)

    def loss() -> Tensor:
        rows = draw(known, 64)
        return _known_error(perception(frames.views[rows], features[rows], states[rows]), targets[rows])

    trainer.fit("perception", perception, loss, steps, rate=2e-3)
    perceived = torch.full_like(frames.geometry, torch.nan)
    with torch.no_grad():
        batches = zip(frames.views.split(256), features.split(256), states.split(256), strict=True)
        perceived[frames.critical] = torch.cat([perception(*batch) for batch in batches])
    return perceived


def _known_error(guess: Tensor, truth: Tensor) -> Tensor:
    """Nearly the absolute error, which keeps working on the last fraction of a millimetre; NaN targets are skipped."""
    return (smooth_l1_loss(guess, truth.nan_to_num(), beta=0.02, reduction="none") * truth.isfinite()).mean()
