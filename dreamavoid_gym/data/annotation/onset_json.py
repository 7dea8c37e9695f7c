"""Onsets in JSON: the authors' {"episode": frame or {"t_crit", "fps"}}, with more stages and contacts allowed."""

import json
import math
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from dreamavoid_gym.data.annotation.episode_sheets import Episodes
from dreamavoid_gym.data.annotation.onset_sheet import TIME_COLUMNS, Mark
from dreamavoid_gym.data.dataset import Recording
from dreamavoid_gym.errors import DreamAvoidError
from dreamavoid_gym.reporting.sheet import MAX_BYTES, quoted

_FORM = '{"0": 85, "1": {"t_crit": 90, "fps": 30}, "2": [{"onset_frame": 40, "contact_frame": 62}]}'


def json_marks(path: Path, recordings: Sequence[Recording]) -> list[Mark]:
    try:
        if path.stat().st_size > MAX_BYTES:
            raise ValueError(f"it is over the limit of {MAX_BYTES // 10**6} MB")
        content = json.loads(path.read_bytes(), object_pairs_hook=_without_repeats)
    except (OSError, ValueError, RecursionError) as error:
        raise DreamAvoidError(f"Cannot read {path}: {error}.") from error
    if not isinstance(content, dict):
        raise DreamAvoidError(f"{path} must hold an object from episodes to times, such as {_FORM}.")
    episodes, marks = Episodes(recordings), list[Mark]()
    for key, value in content.items():
        try:
            row = episodes.row(key.strip())
            marks += _marks(f"key {quoted(key)}", row, value, recordings[row].fps)
        except ValueError as error:
            raise DreamAvoidError(f"{path}, key {quoted(key)}: {error}") from None
    return marks


def _marks(place: str, row: int, value: Any, fps: float) -> Iterator[Mark]:
    for stage, entry in enumerate((value or [None]) if isinstance(value, list) else [value]):
        entry = {key.casefold(): item for key, item in entry.items()} if isinstance(entry, dict) else {"onset": entry}
        keys = [key for key in entry if key in TIME_COLUMNS]
        if not keys or len({TIME_COLUMNS[key][0] for key in keys}) < len(keys):
            raise ValueError(f"give one onset, one contact or both, as in {_FORM}.")
        its_fps = fps if entry.get("fps") is None else _number("fps", entry["fps"])
        if not its_fps:
            raise ValueError("fps is 0.")
        frames = {"onset": math.inf, "contact": math.inf}
        for key in keys:
            kind, unit = TIME_COLUMNS[key]
            if entry[key] is not None:
                number = _number(key, entry[key])
                if unit != "seconds" and number % 1:
                    raise ValueError(f"{number} is not a whole frame. For seconds, use the key {kind}_seconds.")
                frames[kind] = number * fps / (1 if unit == "seconds" else its_fps)
        yield Mark(place, row, str(stage), frames["onset"], frames["contact"])


def _number(key: str, value: Any) -> float:
    if type(value) not in (int, float) or not 0 <= value < 1e9:
        raise ValueError(f"{key} is {quoted(json.dumps(value))}. Write a number from 0 up, or null if not reached.")
    return float(value)


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    found: dict[str, Any] = {}
    for key, value in pairs:
        if key in found:
            raise ValueError(f"the key {quoted(key)} appears twice")
        found[key] = value
    return found
