"""Episodes replayed from their actions in one video. No policy takes part, so each is the one that was counted."""

import math
import time
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import gymnasium as gym
import numpy as np
from PIL import Image, ImageDraw, ImageFont, ImageOps

from dreamavoid_gym.errors import DreamAvoidError
from dreamavoid_gym.evaluation.episode import play
from dreamavoid_gym.evaluation.results import EpisodeResult
from dreamavoid_gym.h264 import to_mp4

MOST_FRAMES = 150
_FPS = 20  # On a short episode that is a little slower than life, since the difference is a millimetre.
_PICTURE = (640, 320)
_BANNER = 40
_STEPS_TO_JUDGE_PACE = 10

Take = tuple[EpisodeResult, np.ndarray]  # An episode and its actions.


@dataclass
class Playback:
    actions: np.ndarray
    played: int = 0
    reads_next_images = False

    def __call__(self, observation: Any) -> np.ndarray:
        if self.played == len(self.actions):
            raise DreamAvoidError("the simulator did not repeat the episode: it went on after the last action")
        self.played += 1
        return self.actions[self.played - 1]


def film(env: gym.Env, takes: Sequence[Take], drawing_seconds: float, limit_seconds: float) -> bytes:
    """Return an H.264 file in which each take rests on its last frame until all have ended.

    A slow renderer gets fewer frames: each take spends about `drawing_seconds` on them.
    """
    longest = max(result.steps for result, _ in takes)
    stride = math.ceil(longest / MOST_FRAMES)
    deadline = time.monotonic() + limit_seconds
    clips = [_replay(env, take, stride, drawing_seconds, deadline) for take in takes]
    height, width = clips[0][0].shape[:2]
    join = np.vstack if width > 1.5 * height else np.hstack  # A thin strip would hide under a phone's controls.
    steps = range(0, longest + stride * 2 * _FPS, stride)
    frames = (join([clip[max(drawn for drawn in clip if drawn <= step)] for clip in clips]) for step in steps)
    return to_mp4(frames, _FPS, crf=26)


def _replay(env: gym.Env, take: Take, stride: int, drawing_seconds: float, deadline: float) -> dict[int, np.ndarray]:
    """Return frames by step, refusing a replay that ends otherwise than the counted episode did."""
    result, actions = take
    frames, spent, first_drawn = {}, 0.0, 0.0
    for moment in play(env, Playback(actions), result.seed):
        now = time.monotonic()
        pace = (now - first_drawn - spent) / moment.step if moment.step >= _STEPS_TO_JUDGE_PACE else 0
        if now + pace * (result.steps - moment.step) > deadline:  # Give up early on what cannot end in time.
            raise DreamAvoidError("the replay was too slow for the time that filming may take")
        on_schedule = moment.step % stride == 0 and spent * result.steps <= drawing_seconds * moment.step
        if moment.step == 0 or moment.last or on_schedule:
            frames[moment.step] = _captioned(np.asarray(env.render()), result, moment.step)
            if moment.step:
                spent += time.monotonic() - now
            else:  # The first frame also starts the renderer.
                first_drawn = time.monotonic()
    if (moment.step, moment.success) != (result.steps, result.success):
        raise DreamAvoidError(f"the simulator did not repeat the episode: it ended otherwise, at step {moment.step}")
    return frames


def _captioned(picture: np.ndarray, result: EpisodeResult, step: int) -> np.ndarray:
    status, colour = "", "#333333"
    latest = next((decision for decision in reversed(result.decisions) if decision["step"] < step), None)
    if step == result.steps:
        status, colour = ("success", "#1a7f37") if result.success else ("failure", "#c62828")
    elif latest and latest["intervened"]:
        status, colour = f"chosen from {len(latest['scores'])} chunks", "#4a3f9f"
    view = ImageOps.contain(Image.fromarray(picture).convert("RGB"), _PICTURE)
    image = Image.new("RGB", (view.width // 2 * 2 + 4, view.height // 2 * 2 + _BANNER))  # H.264 needs even sizes.
    image.paste(view, (2, _BANNER))
    pen = ImageDraw.Draw(image)
    pen.rectangle((2, 0, image.width - 3, _BANNER), colour)
    name = result.method + (" (yardstick)" if result.privileged else "")
    pen.text((12, _BANNER / 2), f"{name}   {status}", "white", ImageFont.load_default(min(24, image.width / 20)), "lm")
    return np.asarray(image)
