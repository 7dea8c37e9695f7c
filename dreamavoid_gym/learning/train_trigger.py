"""Training the trigger, with onsets a fixed lead before each stage's contact."""

from torch import Tensor

from dreamavoid_gym.errors import DreamAvoidError
from dreamavoid_gym.learning.experience import Frames, Reader
from dreamavoid_gym.learning.fit import Trainer, draw
from dreamavoid_gym.trigger.labels import positive_weights, soft_onset_labels, trigger_loss
from dreamavoid_gym.trigger.model import TriggerModel


def train_trigger(trainer: Trainer, frames: Frames, reader: Reader, lead: int, steps: int) -> TriggerModel:
    untouched = frames.contact_steps.isinf().all(dim=0).nonzero()[:, 0].tolist()
    if untouched:
        raise DreamAvoidError(f"No demonstration makes the contact of stage {untouched[0]} (info['contacts']).")
    labels = soft_onset_labels(frames.step, frames.contact_steps - lead)
    weights = positive_weights(labels)
    encoder = reader.encoder
    trigger = TriggerModel(
        encoder.interface, encoder.size, labels.shape[1], reader.trigger_frames, reader.trigger_stride
    )
    trigger.features.fit(frames.features)
    trigger.state.fit(frames.state)

    def loss() -> Tensor:
        rows = draw(len(labels), 128)
        return trigger_loss(trigger(frames.features[frames.past[rows]], frames.state[rows]), labels[rows], weights)

    trainer.fit("onsets", trigger, loss, steps, rate=1e-3)
    return trigger
