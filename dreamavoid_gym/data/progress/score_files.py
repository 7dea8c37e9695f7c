"""The authors' progress labels: episode_NNNNNN_progress.npy and _success.npy, with their rate in summary.json."""

import json
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from dreamavoid_gym.data.dataset import Recording
from dreamavoid_gym.data.limits import MOST_STEPS, check_size
from dreamavoid_gym.data.progress.curve import FROM_FILE, SCORES_FPS, Curve, checked_scores
from dreamavoid_gym.errors import DreamAvoidError

_SLACK = 2  # Scores more or fewer than the duration implies, which rounding at either end explains.


def read_score_files(folder: Path, recordings: Sequence[Recording]) -> dict[int, Curve]:
    """`folder` holds the files, or a `rewards` folder that does."""
    folder = folder / "rewards" if (folder / "rewards").is_dir() else folder
    [(index, count)] = Counter(recording.index for recording in recordings).most_common(1)
    if count > 1:
        raise DreamAvoidError(
            f"{folder} goes by number, but {count} episodes have {index}. Annotate a source at a time."
        )
    fps = _rate(folder / "summary.json")
    return {row: _curve(folder, recording, fps) for row, recording in enumerate(recordings)}


def _rate(summary: Path) -> float:
    try:
        fps = float(json.loads(summary.read_bytes()).get("fps", SCORES_FPS)) if summary.exists() else SCORES_FPS
        if not 0 < fps < np.inf:
            raise ValueError(f"fps is {fps}")
    except (AttributeError, OSError, OverflowError, RecursionError, TypeError, ValueError) as error:
        raise DreamAvoidError(f"Cannot read the scores' rate from {summary}: {error}") from error
    return fps


def _curve(folder: Path, recording: Recording, fps: float) -> Curve:
    paths = [folder / f"episode_{recording.index:06d}_{kind}.npy" for kind in ("progress", "success")]
    progress = _load(paths[0], recording, None)
    chances = _load(paths[1], recording, len(progress)) if paths[1].exists() else None
    expected = recording.length / recording.fps * fps
    if abs(len(progress) - expected) > max(_SLACK, 0.05 * expected):
        raise DreamAvoidError(
            f"{paths[0]} has {len(progress)} scores, but {recording.where} needs about {expected:.0f} at {fps:g} a "
            'second. If their rate is another, write {"fps": RATE} in summary.json beside them.'
        )
    steps = np.arange(len(progress)) * recording.fps / fps
    return Curve.through(steps, progress, chances, recording.length, FROM_FILE + folder.resolve().name)


def _load(path: Path, recording: Recording, count: int | None) -> np.ndarray:
    try:
        scores = np.load(path, mmap_mode="r")
        check_size("it", scores.shape, MOST_STEPS)
        return checked_scores(scores, count)
    except (AttributeError, EOFError, OSError, TypeError, ValueError) as error:
        raise DreamAvoidError(f"Cannot read {path}, the scores of {recording.where}: {error}") from error
