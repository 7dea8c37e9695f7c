"""The flow model as a policy: the only code that DreamAvoid asks of its owner."""

import numpy as np
import torch
from safetensors.torch import load_file
from torch import Tensor

from dreamavoid_gym import TorchFlowPolicy

from .model import HORIZON, Velocity, features, to_actions


def encode(observation: dict[str, np.ndarray]) -> tuple[Tensor, np.ndarray]:
    """Run once a decision. The tensor is repeated for the candidates, and the array is passed on as it is."""
    return torch.from_numpy(features(observation["state"]))[None], observation["state"]


def load(*, weights: str = "runs/pusht/flow.safetensors") -> TorchFlowPolicy:
    model = Velocity()
    model.load_state_dict(load_file(weights))
    return TorchFlowPolicy(
        lambda x, t, context: model(x, t, context[0]),
        encode=encode,
        decode=lambda x, context: to_actions(x.numpy(), context[1]),
        noise_shape=(HORIZON, 2),
        noise_at=0,
    )
