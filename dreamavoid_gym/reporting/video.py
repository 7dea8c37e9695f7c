"""Two methods on the same seed, side by side."""

from contextlib import closing
from pathlib import Path

import av
import numpy as np
from PIL import Image, ImageDraw, ImageFont

from dreamavoid_gym.errors import DreamAvoidError
from dreamavoid_gym.evaluation.episode import play
from dreamavoid_gym.evaluation.runner import run_episode
from dreamavoid_gym.evaluation.setup import Setup
from dreamavoid_gym.files import whole
from dreamavoid_gym.wrapper import DreamAvoidWrapper

SEEDS_TO_SEARCH = 100
_FPS = 20  # A little slower than life, since the difference is a millimetre.
_BANNER = 40


def film_avoided_failure(setup: Setup, first_seed: int, path: Path) -> int:
    """Film the first seed on which `base` fails and `dreamavoid` succeeds, and return it."""
    with closing(setup):
        for seed in range(first_seed, first_seed + SEEDS_TO_SEARCH):
            if run_episode(setup, "base", seed).success is False and run_episode(setup, "dreamavoid", seed).success:
                write_side_by_side([_film(setup, method, seed) for method in ("base", "dreamavoid")], path)
                return seed
    raise DreamAvoidError(f"No failure was avoided in the {SEEDS_TO_SEARCH} seeds from {first_seed}.")


def write_side_by_side(clips: list[list[np.ndarray]], path: Path) -> None:
    """Write an H.264 file in which each clip rests on its last frame until all have ended."""
    with whole(path) as draft, av.open(str(draft), "w", format="mp4") as container:
        stream = container.add_stream("h264", rate=_FPS)
        stream.height, stream.width = clips[0][0].shape[0], sum(clip[0].shape[1] for clip in clips)
        stream.pix_fmt = "yuv420p"
        for index in range(max(map(len, clips)) + 2 * _FPS):
            frame = np.hstack([clip[min(index, len(clip) - 1)] for clip in clips])
            container.mux(stream.encode(av.VideoFrame.from_ndarray(frame, format="rgb24")))
        container.mux(stream.encode())


def _film(setup: Setup, method: str, seed: int) -> list[np.ndarray]:
    policy, frames = DreamAvoidWrapper(setup.policy, setup.checkpoint, method=method), []
    font = ImageFont.load_default(size=22)
    with policy.attach(setup.task.make(render_mode="rgb_array")) as env:
        for moment in play(env, policy, seed):
            status, colour = "", "#333333"
            if moment.last:
                status, colour = ("success", "#1a7f37") if moment.success else ("failure", "#c62828")
            elif policy.decision and policy.decision.intervened:
                status, colour = f"running the best of {len(policy.decision.scores or [])} dreamed chunks", "#4a3f9f"
            image = Image.fromarray(np.pad(np.asarray(env.render()), ((_BANNER, 0), (2, 2), (0, 0))))
            pen = ImageDraw.Draw(image)
            pen.rectangle((2, 0, image.width - 3, _BANNER), colour)
            pen.text((12, 7), f"{method}    {status}", "white", font)
            frames.append(np.asarray(image))
    return frames
