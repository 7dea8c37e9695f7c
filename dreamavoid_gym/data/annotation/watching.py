"""Onsets and contacts from a vision-language model that watches the episode."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np

from dreamavoid_gym.data.annotation.clock import read_seconds
from dreamavoid_gym.data.annotation.labels import Times
from dreamavoid_gym.data.dataset import Recording
from dreamavoid_gym.data.pictures import layout, sampled_steps, tiled
from dreamavoid_gym.vlms.gemini import Gemini
from dreamavoid_gym.vlms.local import LocalVlm
from dreamavoid_gym.vlms.prompt import MODEL_LABELLED, Clip

DEFAULT_STAGE = "the robot, or what it holds, makes the contact that decides the task"
GEMINI_FPS, LOCAL_FPS = 10.0, 4.0
_OVERSHOOT_SECONDS = 0.5  # A time this far past the end means the end.
_TIMESTAMP = {"type": ["string", "null"], "description": "MM:SS.sss, or null if this contact never happens"}


def ask_gemini(gemini: Gemini, stages: Sequence[str], fps: float, recording: Recording) -> Times:
    """Show the whole video once, and ask for two timestamps a stage."""
    numbered = "\n".join(f"{number}. {stage}" for number, stage in enumerate(stages, 1))
    question = (
        f"{_setting(recording)} The video lasts {recording.length / recording.fps:.2f} seconds. Its stages are:\n"
        f"{numbered}\nFor each stage, in order, give two timestamps as MM:SS.sss, to a tenth of a second or better. "
        "`contact` is the first moment of that physical contact, whether it goes well or badly. `onset` is the start "
        "of the final alignment, when a correction is still possible: within the one second before `contact`. "
        "Give null for both if the contact never happens."
    )
    entry = {"type": "object", "properties": dict.fromkeys(("contact", "onset"), _TIMESTAMP)}
    entries = {"type": "array", "items": entry | {"required": ["contact", "onset"]}}
    schema = {
        "type": "object",
        "properties": {"stages": entries | {"minItems": len(stages), "maxItems": len(stages)}},
        "required": ["stages"],
    }
    clip = Clip(tiled(recording, sampled_steps(recording, fps)), fps)
    return gemini.ask([clip, question], schema, partial(_read_times, recording, len(stages), source_of(gemini)))


def ask_local(vlm: LocalVlm, stages: Sequence[str], fps: float, lead_seconds: float, recording: Recording) -> Times:
    """Ask of each picture whether a stage's contact has happened, and find where the answers rise.

    Small models cannot tell the time in a video, and their yes and no are biased; the rise needs neither.
    """
    steps = np.unique(sampled_steps(recording, fps))
    questions = [f"{_setting(recording)} Has this happened yet: {stage}?" for stage in stages]
    odds = np.array([[vlm.log_odds([picture, each]) for each in questions] for picture in tiled(recording, steps)])
    contacts, start = np.full(len(stages), np.inf), 0
    for stage, scores in enumerate(odds.T):
        if len(steps) - start < 2:
            break
        start += rise(scores[start:])
        if recording.success is False and scores[start:].mean() < 0:
            break
        contacts[stage] = steps[start - 1 : start + 1].mean()
    return Times.before(contacts, lead_seconds * recording.fps, source_of(vlm))


def rise(scores: np.ndarray) -> int:
    """Return the k ≥ 1 at which a step up between scores[:k] and scores[k:] fits best, by least squares."""
    before = np.arange(1, len(scores))
    shortfall = np.cumsum(scores.mean() - scores)[:-1]
    return 1 + int((shortfall / np.sqrt(before * before[::-1])).argmax())


def source_of(vlm: Gemini | LocalVlm) -> str:
    return f"{MODEL_LABELLED} by {vlm.name}"


def _setting(recording: Recording) -> str:
    task = f' The task is: "{recording.instruction}".' if recording.instruction else ""
    return f"This shows a robot at work.{task} {layout(recording)}"


def _read_times(recording: Recording, stages: int, source: str, reply: Any) -> Times:
    if len(reply["stages"]) != stages:
        raise ValueError(f"it has {len(reply['stages'])} stages, not {stages}")
    stamps = [[entry[key] for entry in reply["stages"]] for key in ("onset", "contact")]
    seconds = np.array([[np.inf if each is None else read_seconds(str(each)) for each in row] for row in stamps])
    if (np.isinf(seconds[0]) != np.isinf(seconds[1])).any():
        raise ValueError("a stage has only one of its two times")
    frames = np.round(seconds * recording.fps)
    frames[(frames > recording.length) & (frames <= recording.length + _OVERSHOOT_SECONDS * recording.fps)] = (
        recording.length
    )
    times = Times(frames[0], frames[1], source)
    if flaw := times.flaw(recording.length):
        raise ValueError(flaw)
    return times
