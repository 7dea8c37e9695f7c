"""`dream(checkpoint, observation, chunks)`: what an evaluator expects to see, whichever world model it has."""

from pathlib import Path
from shlex import quote
from typing import Any

import numpy as np

from dreamavoid_gym.checkpoint import Checkpoint
from dreamavoid_gym.dreams.clip import FRAMES, WorldModel, frame_offsets
from dreamavoid_gym.dreams.tiles import resized
from dreamavoid_gym.errors import DreamAvoidError, MismatchError
from dreamavoid_gym.evaluation.checkpoint_files import DECODER_FOLDER
from dreamavoid_gym.evaluator.decoder import DecodedWorld, Decoder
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
    try:
        dreams = visible_world(checkpoint, method).dream(interface.clips(seen), seen.state[None], chunks)
    except FloatingPointError:
        raise DreamAvoidError(
            f"The dream is not finite: check the state, the chunks and {checkpoint.folder}."
        ) from None
    return {name: resized(one, *size) for (name, size), one in zip(interface.cameras.items(), dreams, strict=True)}


def why_invisible(checkpoint: Checkpoint, method: str) -> str | None:
    evaluator = checkpoint.evaluators.get(PRESETS[check_name("method", method, PRESETS)].selector)
    if not isinstance(evaluator, Viewer | Dreamer | SurvivalEvaluator):
        return f"{method} has no dream to show in {checkpoint.folder}."
    if not (isinstance(evaluator, Viewer) or (checkpoint.folder / DECODER_FOLDER).is_dir()):
        command = f"dreamavoid decode {quote(str(checkpoint.folder))}"
        return f"Latent dreams need a decoder. Run `{command}`, then repeat your command."
    return None


def visible_world(checkpoint: Checkpoint, method: str) -> WorldModel:
    if reason := why_invisible(checkpoint, method):
        raise DreamAvoidError(reason)
    evaluator = checkpoint.evaluators[PRESETS[method].selector]
    if isinstance(evaluator, Viewer):
        return evaluator.world
    folder = checkpoint.folder / DECODER_FOLDER
    decoder = read_models(folder, [Decoder])[0].get("decoder")
    if not decoder or (decoder.interface, decoder.config["feature_size"]) != (
        checkpoint.interface,
        checkpoint.encoder.size,
    ):
        raise MismatchError(f"{folder} is not this checkpoint's decoder. Delete it, and run `dreamavoid decode`.")
    return DecodedWorld(evaluator, checkpoint.encoder, decoder)


def dream_through(checkpoint: Checkpoint, observation: Observation, actions: np.ndarray) -> dict[str, np.ndarray]:
    """Return 13 frames a camera, from the first of `actions` to the last. Each dream starts where the last ended."""
    interface, last = checkpoint.interface, max(len(actions) - 1, 1)
    dreams, steps = [], []
    for start in range(0, last, interface.replan):
        chunk = actions[np.minimum(start + np.arange(interface.replan), len(actions) - 1)]
        dreams.append({name: clips[0] for name, clips in dream(checkpoint, observation, chunk[None]).items()})
        state = chunk[-1] if interface.absolute_actions else observation.state
        observation = Observation({name: clip[-1] for name, clip in dreams[-1].items()}, state)
        steps.append(start + frame_offsets(interface.replan))
    nearest = np.abs(np.concatenate(steps) - np.linspace(0, last, FRAMES)[:, None]).argmin(axis=1)
    return {name: np.concatenate([each[name] for each in dreams])[nearest] for name in interface.cameras}
