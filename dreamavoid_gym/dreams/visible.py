"""`dream(checkpoint, observation, chunks)`: what an evaluator expects to see, whichever world model it has."""

from pathlib import Path
from typing import Any

import numpy as np

from dreamavoid_gym.checkpoint import Checkpoint
from dreamavoid_gym.dreams.clip import WorldModel
from dreamavoid_gym.dreams.decoder import DecodedWorld, Decoder
from dreamavoid_gym.dreams.tiles import resized
from dreamavoid_gym.errors import DreamAvoidError, MismatchError
from dreamavoid_gym.evaluation.results import DECODER_FOLDER
from dreamavoid_gym.evaluator.dreamers import Dreamer
from dreamavoid_gym.evaluator.pixel_dreamers import Viewer
from dreamavoid_gym.evaluator.survival import SurvivalEvaluator
from dreamavoid_gym.methods import PRESETS, check_name
from dreamavoid_gym.observation import Observation, read_observation, to_numpy
from dreamavoid_gym.storage import read_models


def dream(
    checkpoint: Checkpoint | str | Path, observation: Any, chunks: Any, method: str = "dreamavoid"
) -> dict[str, np.ndarray]:
    """Return each camera's dreams of `chunks`, (count, steps, action_dim), as uint8 (count, 13, height, width, 3).

    Frame 0 is the present, and frame 12 the next decision.
    """
    checkpoint = Checkpoint.load(checkpoint) if isinstance(checkpoint, str | Path) else checkpoint
    interface, chunks = checkpoint.interface, to_numpy(chunks).astype(np.float32)
    seen = observation if isinstance(observation, Observation) else read_observation(observation)
    interface.check_observation(seen)
    if not (chunks.ndim == 3 and len(chunks) and chunks.shape[1] >= interface.replan) or (
        chunks.shape[2] != interface.action_dim
    ):
        shape = f"(count, at least {interface.replan}, {interface.action_dim})"
        raise MismatchError(f"Chunks to dream must have the shape {shape}, not {chunks.shape}.")
    if not np.isfinite(chunks).all():
        raise DreamAvoidError("Chunks to dream must be finite.")
    dreams = visible_world(checkpoint, method).dream(interface.clips(seen), seen.state[None], chunks)
    return {name: resized(one, *size) for (name, size), one in zip(interface.cameras.items(), dreams, strict=True)}


def why_invisible(checkpoint: Checkpoint, method: str) -> str | None:
    evaluator = checkpoint.evaluators.get(PRESETS[check_name("method", method, PRESETS)].selector)
    if not isinstance(evaluator, Viewer | Dreamer | SurvivalEvaluator):
        return f"{method} has no dream to show in {checkpoint.folder}."
    if not (isinstance(evaluator, Viewer) or (checkpoint.folder / DECODER_FOLDER).is_dir()):
        return f"{checkpoint.folder} has no decoder for its latent dreams. `dreamavoid decode` adds one."
    return None


def visible_world(checkpoint: Checkpoint, method: str) -> WorldModel:
    if reason := why_invisible(checkpoint, method):
        raise DreamAvoidError(reason)
    evaluator = checkpoint.evaluators[PRESETS[method].selector]
    if isinstance(evaluator, Viewer):
        return evaluator.world
    models, _ = read_models(checkpoint.folder / DECODER_FOLDER, [Decoder])
    return DecodedWorld(evaluator, checkpoint.encoder, models["decoder"])
