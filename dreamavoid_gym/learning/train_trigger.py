"""Training the trigger, with onsets a fixed lead before each stage's contact."""

import torch
from torch import Tensor

from dreamavoid_gym.errors import DreamAvoidError
from dreamavoid_gym.learning.columns import sample
from dreamavoid_gym.learning.experience import Reader
from dreamavoid_gym.learning.fit import Trainer, draw
from dreamavoid_gym.learning.tables import Decisions, Frames
from dreamavoid_gym.trigger.detection import Polls
from dreamavoid_gym.trigger.labels import positive_weights, soft_onset_labels, trigger_loss
from dreamavoid_gym.trigger.model import TriggerModel


def train_trigger(trainer: Trainer, frames: Frames, reader: Reader, steps: int, beta: float = 5.0) -> TriggerModel:
    untouched = frames.contact_steps.isinf().all(dim=0).nonzero()[:, 0].tolist()
    if untouched:
        raise DreamAvoidError(f"No demonstration makes the contact of stage {untouched[0]} (info['contacts']).")
    labels = soft_onset_labels(frames.step, frames.contact_steps - reader.lead, beta)
    lived = frames.lived.nonzero()[:, 0]
    weights = positive_weights(labels[lived])
    encoder = reader.encoder
    trigger = TriggerModel(
        encoder.interface, encoder.size, labels.shape[1], reader.trigger_frames, reader.trigger_stride
    )
    trigger.features.fit(sample(frames.features))
    trigger.state.fit(frames.state)

    def loss() -> Tensor:
        rows = draw(lived, 128)
        return trigger_loss(trigger(frames.features[frames.past[rows]], frames.state[rows]), labels[rows], weights)

    trainer.fit("onsets", trigger, loss, steps, rate=1e-3)
    # Balancing the classes shifts each stage's logit by log w₊. Taking that out lets one γ serve every stage.
    with torch.no_grad():
        trigger.head.get_parameter("6.bias").sub_(weights.log())
    return trigger


@torch.no_grad()
def poll(trigger: TriggerModel, frames: Frames, decisions: Decisions) -> list[Polls]:
    """Return the trigger's scores at the decisions of each episode, as it would give them when acting."""
    at = decisions.frame[~decisions.sibling]
    scores = trigger(frames.features[frames.past[at]], frames.state[at]).sigmoid()
    sizes = frames.episode[at].unique_consecutive(return_counts=True)[1].tolist()
    return [
        Polls(frames.step[rows].numpy(), own.numpy(), frames.contact_steps[rows[0]].numpy())
        for rows, own in zip(at.split(sizes), scores.split(sizes), strict=True)
    ]
