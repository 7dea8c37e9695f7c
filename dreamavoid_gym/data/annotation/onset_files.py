"""Onsets and contacts from the user's own CSV or JSON."""

import re
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from dreamavoid_gym.data.annotation.labels import Times
from dreamavoid_gym.data.annotation.onset_json import json_marks
from dreamavoid_gym.data.annotation.onset_sheet import Mark, sheet_marks
from dreamavoid_gym.data.dataset import Recording
from dreamavoid_gym.data.progress.curve import FROM_FILE
from dreamavoid_gym.errors import DreamAvoidError
from dreamavoid_gym.reporting.sheet import quoted

_MOST_STAGES = 32
_NUMBERED = re.compile(r"(?:stage ?)?\+?(\d{1,9})(?:[.,]0{1,2})?", re.ASCII)


def read_onsets(path: Path, recordings: Sequence[Recording], lead_seconds: float) -> dict[int, Times]:
    """Return the times of the episodes that the file names. One given alone gets the other `lead_seconds` away."""
    marks = (json_marks if path.suffix.lower() == ".json" else sheet_marks)(path, recordings)
    if not marks:
        raise DreamAvoidError(f"{path} names no episodes.")
    numbers = _stage_numbers(path, marks)
    stages = max(numbers.values()) + 1
    grouped: dict[int, dict[int, Mark]] = defaultdict(dict)
    for mark in marks:
        if (first := grouped[mark.row].setdefault(numbers[mark.stage], mark)) is not mark:
            raise DreamAvoidError(
                f"{path}, {mark.place}: this episode and stage are already at {first.place}. "
                "Keep one, or tell them apart in a stage column."
            )
    for row, own in grouped.items():
        if len(own) < stages and recordings[row].success is not False:
            raise DreamAvoidError(
                f"{path}, {next(iter(own.values())).place}: {recordings[row].name} has {len(own)} of the {stages} "
                f"stages (the file names {', '.join(map(quoted, numbers))}). Add the rest, blank if not reached."
            )
    return {row: _times(path, recordings[row], own, stages, lead_seconds) for row, own in grouped.items()}


def _stage_numbers(path: Path, marks: Sequence[Mark]) -> dict[str, int]:
    """Numbers count from 0 if there is a 0, else from 1. Names count in the order of their mean time."""
    names = list(dict.fromkeys(mark.stage for mark in marks))
    if "" in names and len(names) > 1:
        place = next(mark.place for mark in marks if not mark.stage)
        raise DreamAvoidError(f"{path}, {place}: stage is blank. Give it on every row, or on none.")
    counts = {name: int(match[1]) for name in names if (match := _NUMBERED.fullmatch(name))}
    if len(names) > _MOST_STAGES or max(counts.values(), default=0) > _MOST_STAGES:
        raise DreamAvoidError(f"{path} has over {_MOST_STAGES} stages. Check its stage column.")
    if len(counts) == len(names):
        return {name: count - min(1, *counts.values()) for name, count in counts.items()}

    def mean_time(name: str) -> float:
        times = [min(mark.onset, mark.contact) for mark in marks if mark.stage == name]
        return float(np.mean([time for time in times if time < np.inf] or [np.inf]))

    return {name: number for number, name in enumerate(sorted(names, key=mean_time))}


def _times(path: Path, recording: Recording, marks: dict[int, Mark], stages: int, lead_seconds: float) -> Times:
    where = f"{path}, {' and '.join(mark.place for mark in marks.values())} ({recording.name})"
    onsets, contacts = np.full((2, stages), np.inf)
    for stage, mark in marks.items():
        onsets[stage], contacts[stage] = np.round(mark.onset), np.round(mark.contact)
    lead = round(lead_seconds * recording.fps)
    following = np.minimum(onsets + lead, np.maximum(onsets, recording.length))
    contacts = np.where(np.isinf(contacts), following, contacts)
    onsets = np.where(np.isinf(onsets), np.maximum(contacts - lead, 0), onsets)
    times = Times(onsets, contacts, FROM_FILE + path.name)
    if flaw := times.flaw(recording.length):
        raise DreamAvoidError(f"{where}: {flaw}. Check the times and their units.")
    return times
