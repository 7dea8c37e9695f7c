"""The paper's Figure 7: for one intervention, each candidate's dream and value, and what really happened."""

import io
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from dreamavoid_gym.dreams.clip import frame_offsets
from dreamavoid_gym.dreams.tiles import resized
from dreamavoid_gym.errors import DreamAvoidError
from dreamavoid_gym.evaluation.episode import play
from dreamavoid_gym.evaluation.results import EpisodeResult
from dreamavoid_gym.evaluation.setup import Setup
from dreamavoid_gym.evaluation.shortlists import Shortlists, shown
from dreamavoid_gym.evaluator.decoder import BLANK
from dreamavoid_gym.methods import PRESETS
from dreamavoid_gym.observation import Observation, read_observation
from dreamavoid_gym.reporting.video import Playback, Take
from dreamavoid_gym.visible import visible_world

COLUMNS = [0, 3, 6, 9, 12]
MOST_BOARDS = 8  # The last of an episode, which decide it.
_VIEW, _GAP, _LABEL, _HEAD = 80, 6, 170, 28
_INK, _SOFT, _CHOSEN = "#1c1e26", "#5c6170", "#4a3f9f"

Row = tuple[str, str, list[np.ndarray]]  # Two lines of text, and a clip per camera.


def storyboards(setup: Setup, job: tuple[Take, Shortlists]) -> dict[int, bytes]:
    """Replay an episode from its actions, and return a JPEG for each intervention, by step."""
    (result, actions), shortlists = job
    assert setup.checkpoint
    world, interface = visible_world(setup.checkpoint, result.method), setup.checkpoint.interface
    decisions = [each for each in result.decisions if str(each["step"]) in shortlists][-MOST_BOARDS:]
    offsets, boards = frame_offsets(interface.replan)[COLUMNS], {}
    wanted = {min(each["step"] + offset, result.steps) for each in decisions for offset in offsets}
    seen = _replay(setup, (result, actions), wanted)
    for decision in decisions:
        step, chunks = decision["step"], shortlists[str(decision["step"])]
        chunks = np.where(np.isfinite(chunks), chunks, 0)  # Such a candidate has no score, and gets no row.
        dreams = world.dream(interface.clips(seen[step]), seen[step].state[None], chunks, COLUMNS)
        lived = [interface.clips(seen[min(step + offset, result.steps)]) for offset in offsets]
        real = (
            "What happened",
            _ending(result, step, interface.replan),
            list(map(np.concatenate, zip(*lived, strict=True))),
        )
        rows = [*_dream_rows(result.method, decision, dreams), real]
        heads = [f"step {step + offset}" for offset in offsets]
        boards[step] = _draw(rows, heads, list(interface.cameras.values()))
    return boards


def _replay(setup: Setup, take: Take, wanted: set[int]) -> dict[int, Observation]:
    (result, actions), seen = take, {}
    for moment in play(setup.env, Playback(actions), result.seed, wanted.__contains__):
        if moment.step in wanted:
            now = read_observation(moment.observation)
            seen[moment.step] = Observation({name: image.copy() for name, image in now.cameras.items()}, now.state)
    if (moment.step, moment.success) != (result.steps, result.success):
        raise DreamAvoidError(f"the simulator did not repeat the episode: it ended otherwise, at step {moment.step}")
    return seen


def _dream_rows(method: str, decision: dict[str, Any], dreams: list[np.ndarray]) -> Iterator[Row]:
    scores, preset = decision["scores"], PRESETS[method]
    for row, index in enumerate(shown(len(scores), decision["chosen"])):
        if (score := scores[index]) is not None:
            name = "Base chunk" if preset.with_base and not index else f"Candidate {index + 1}"
            value = f"chance {score:.1%}" if preset.redraws else f"value {score:+.3f}"
            yield name, value + ", chosen" * (index == decision["chosen"]), [camera[row] for camera in dreams]


def _ending(result: EpisodeResult, step: int, replan: int) -> str:
    outcome = "success" if result.success else "failure"
    return f"{outcome} at step {result.steps}" if result.steps <= step + replan else f"later, {outcome}"


def _draw(rows: Sequence[Row], heads: list[str], sizes: list[list[int]]) -> bytes:
    widths = [round(_VIEW * width / height) for height, width in sizes]
    cell, line = sum(widths) + _GAP, _VIEW + _GAP
    image = Image.new("RGB", (_LABEL + cell * len(heads), _HEAD + line * len(rows) + 2 * _GAP), "white")
    pen, large, small = ImageDraw.Draw(image), ImageFont.load_default(18), ImageFont.load_default(15)
    for column, head in enumerate(heads):
        pen.text((_LABEL + cell * (column + 0.5), _HEAD / 2), head, _SOFT, small, "mm")
    for row, (name, note, clips) in enumerate(rows):
        top, chosen = _HEAD + line * row + 2 * _GAP * (row == len(rows) - 1), note.endswith("chosen")
        if chosen:
            pen.rectangle((0, top - _GAP // 2, image.width, top + line - _GAP // 2 - 1), _CHOSEN)
        pen.text((8, top + _VIEW / 2 - 11), name, "white" if chosen else _INK, large, "lm")
        pen.text((8, top + _VIEW / 2 + 11), note, "white" if chosen else _SOFT, small, "lm")
        strips = np.concatenate([resized(clip, _VIEW, width) for clip, width in zip(clips, widths, strict=True)], 2)
        for column, strip in enumerate(strips):
            image.paste(Image.fromarray(strip), (_LABEL + cell * column, top))
            if (strip == BLANK).all():
                pen.text(
                    (_LABEL + cell * (column + 0.5), top + _VIEW / 2), "beyond anything recorded", "white", small, "mm"
                )
    image.save(file := io.BytesIO(), "JPEG", quality=85)
    return file.getvalue()
