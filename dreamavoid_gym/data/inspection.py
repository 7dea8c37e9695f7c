"""What a dataset holds and all that is wrong with it, found by reading it to the end."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import numpy as np
from tqdm import tqdm

from dreamavoid_gym.data.dataset import Recording, misfits, most_usual
from dreamavoid_gym.data.readers.discovery import find_recordings
from dreamavoid_gym.data.readers.findings import Findings, Hints
from dreamavoid_gym.data.twins import describe_copies, find_copies, fingerprint
from dreamavoid_gym.reporting.cells import plain

_INSTRUCTIONS_SHOWN = 5


def inspect_dataset(sources: Sequence[str | Path], hints: Hints, images: bool = True) -> dict[str, Any]:
    """Return the summary. Its counts cover the episodes whose headers can be read."""
    found = find_recordings(sources, hints)
    recordings = found.recordings
    usual = most_usual(recordings) if recordings else None
    found.problems += misfits(recordings) if recordings else []
    if usual and not usual.cameras:
        found.note("These episodes have no camera, and training needs one.")
    frames_with_images = _read_through(found, images)
    lengths, outcomes = [each.length for each in recordings], Counter(each.success for each in recordings)
    return {
        "episodes": len(recordings),
        "frames": sum(lengths),
        "cameras": list(usual.cameras) if usual else [],
        **{key: getattr(usual, key, None) for key in ("state_dim", "action_dim", "fps")},
        "image_sizes": usual.cameras if usual else {},
        "frames_with_images": frames_with_images,
        "shortest": min(lengths, default=0),
        "longest": max(lengths, default=0),
        "outcomes": {"success": outcomes[True], "failure": outcomes[False], "unknown": outcomes[None]},
        "formats": dict(Counter(each.format for each in recordings)),
        "robots": sorted({each.robot for each in recordings if each.robot}),
        "instructions": dict(Counter(each.instruction for each in recordings if each.instruction).most_common()),
        "images_checked": images,
        "notes": list(found.notes),
        "problems": list(dict.fromkeys(map(plain, found.problems))),
    }


def format_inspection(summary: dict[str, Any]) -> str:
    instructions = [f"{text!r} ({count})" for text, count in summary["instructions"].items()]
    if hidden := instructions[_INSTRUCTIONS_SHOWN:]:
        instructions[_INSTRUCTIONS_SHOWN:] = [f"and {len(hidden)} more"]
    rows = {
        "episodes": f"{summary['episodes']} ({', '.join(summary['formats'])})",
        "outcomes": ", ".join(f"{count} {outcome}" for outcome, count in summary["outcomes"].items()),
        "frames": "{frames}, {shortest} to {longest} an episode, {frames_with_images} with images".format(**summary),
        "fps": f"{summary['fps'] or 0:g}",
        "cameras": ", ".join(f"{name} {height}x{width}" for name, (height, width) in summary["image_sizes"].items()),
        "state size": summary["state_dim"],
        "action size": summary["action_dim"],
        "robot": ", ".join(summary["robots"]),
        "instructions": ", ".join(instructions),
    }
    lines = [f"{key:14}{'-' if value == '' else value}" for key, value in rows.items() if summary["episodes"]]
    lines += [f"Note: {note}" for note in summary["notes"]] + [f"Problem: {text}" for text in summary["problems"]]
    unchecked = "" if summary["images_checked"] else " The images were not checked."
    return "\n".join([*map(plain, lines), f"Problems: {len(summary['problems']) or 'none'}.{unchecked}"])


def _read_through(found: Findings, images: bool) -> int:
    """Add the problems and notes that headers do not show, and return the number of steps with images."""
    steps, frozen, sound, fingerprints = 0, defaultdict(list), [], []
    for recording in tqdm(found.recordings, "inspecting", unit="episode", leave=False):
        problems, numbers = len(found.problems), []
        for read in (recording.states, recording.actions):
            with found.attempt(recording.where):
                numbers.append(read())
        with found.attempt(recording.where):
            recording.episode()
            steps += len(recording.frame_steps)
        for camera in _frozen_cameras(recording, found) if images else ():
            frozen[camera].append(recording.where)
        if len(found.problems) == problems:
            sound.append(recording)
            fingerprints.append(fingerprint(*numbers))
    for camera, places in frozen.items():
        found.note(f"Camera {camera!r} shows one unchanging image in {len(places)} episodes, such as {places[0]}.")
    if images and (copies := find_copies(sound, fingerprints)):
        found.note(f"{describe_copies(sound, copies)} Training and the pilot study leave them out.")
    return steps


def _frozen_cameras(recording: Recording, found: Findings) -> Iterator[str]:
    """Each camera has a stream of its own, so that damage to one does not hide that to another."""
    with ThreadPoolExecutor() as threads:
        verdicts = {camera: threads.submit(_is_frozen, recording, camera) for camera in recording.cameras}
    for camera, verdict in verdicts.items():
        with found.attempt(recording.where):
            if verdict.result():
                yield camera


def _is_frozen(recording: Recording, camera: str) -> bool:
    """Every image is decoded, even once the answer is known: that is the check for damage."""
    first, moves = None, False
    for _, clips in recording.stream(cameras=[camera]):
        first = clips[camera][0] if first is None else first
        moves = moves or bool(np.any(clips[camera] != first))
    return not moves and len(recording.frame_steps) > 1
