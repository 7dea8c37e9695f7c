"""The calls into DreamDojo. Each maps one 480×640 picture and (12, 384) actions to 13 pictures."""

from collections.abc import Callable
from typing import Any

import numpy as np
import torch

from dreamavoid_gym.dreams.clip import FRAMES
from dreamavoid_gym.dreams.dreamdojo.layout import HEIGHT, WIDTH
from dreamavoid_gym.errors import DreamAvoidError
from dreamavoid_gym.libraries import require

Generate = Callable[[np.ndarray, np.ndarray], np.ndarray]

_PACKAGE = "cosmos_predict2._src.predict2"
_HINT = "run this from a DreamDojo checkout, in its environment"
_SEED = 0  # The same noise for every candidate.


def load_teacher(experiment: str, checkpoint: str, prompt: str, steps: int = 35) -> Generate:
    require("cosmos_oss.init", _HINT).init_environment()
    model = require(f"{_PACKAGE}.inference.video2world", _HINT).Video2WorldInference(
        experiment_name=experiment,
        ckpt_path=checkpoint,
        s3_credential_path="",
        config_file="cosmos_predict2/_src/predict2/action/configs/action_conditioned/config.py",
    )

    @torch.no_grad()
    def generate(picture: np.ndarray, actions: np.ndarray) -> np.ndarray:
        video = torch.zeros(1, 3, FRAMES, HEIGHT, WIDTH, dtype=torch.uint8)
        video[0, :, 0] = torch.tensor(picture).permute(2, 0, 1)
        dreamed = model.generate_vid2world(
            prompt=prompt,
            input_path=video,
            action=torch.tensor(actions),
            guidance=0,
            num_video_frames=FRAMES,
            num_latent_conditional_frames=1,
            resolution=f"{HEIGHT},{WIDTH}",
            seed=_SEED,
            num_steps=steps,
        )
        return _pictures(dreamed)

    return generate


def load_student(experiment: str, checkpoint: str, embeddings: str, steps: int = 4) -> Generate:
    require("cosmos_oss.init", _HINT).init_environment()
    model = require(f"{_PACKAGE}.interactive.inference.action_video2world", _HINT).ActionStreamingInference(
        config_path="cosmos_predict2/_src/predict2/interactive/configs/config_distill.py",
        experiment_name=experiment,
        ckpt_path=checkpoint,
        s3_credential_path="",
        cr1_embeddings_path=embeddings,
    )

    def generate(picture: np.ndarray, actions: np.ndarray) -> np.ndarray:
        # Its arguments may have a batch, but it draws noise for one, so candidates take turns.
        dreamed = model.generate_action_streaming(
            video_path=picture[None],
            actions_np=actions,
            resolution_hw=(HEIGHT, WIDTH),
            num_steps=steps,
            seed=_SEED,
            start_frame_idx=0,
            max_frames=FRAMES,
        )
        return _pictures(dreamed)

    return generate


def _pictures(video: Any) -> np.ndarray:
    if tuple(video.shape) != (1, 3, FRAMES, HEIGHT, WIDTH):
        raise DreamAvoidError(
            f"DreamDojo gave video of shape {tuple(video.shape)}, not 13 frames of {HEIGHT}×{WIDTH}. "
            "A teacher needs state_t = 4, and a student cache_frame_size = 3."
        )
    if not video.isfinite().all():
        raise DreamAvoidError("DreamDojo gave video that is not finite.")
    return (video[0].float().clamp(-1, 1) * 127.5 + 128).byte().permute(1, 2, 3, 0).cpu().numpy()
