"""contact-sheet.html: each stage's onset and contact as pictures, in one file that needs no script or network."""

import base64
import io
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import jinja2
import numpy as np
from PIL import Image

from dreamavoid_gym.data.annotation.gathering import listed, sources_of
from dreamavoid_gym.data.annotation.labels import Labels
from dreamavoid_gym.data.dataset import Recording
from dreamavoid_gym.data.pictures import nearest_frames, tiled
from dreamavoid_gym.files import remove, whole

CONTACT_SHEET = "contact-sheet.html"
_VIEW = 160
_AFTER_SECONDS = 0.5
_CURVE_POINTS = 60


def write_contact_sheet(folder: Path, dataset: Sequence[Recording], labels: Sequence[Labels], most: int) -> None:
    if not most:
        remove(folder / CONTACT_SHEET)  # An old one would show labels that are gone.
        return
    rows = unusual_first(dataset, labels)[:most]
    page = jinja2.Template(Path(__file__).with_suffix(".html").read_text("utf-8"), autoescape=True).stream(
        shown=len(rows),
        total=len(dataset),
        sources={kind: listed(counts) for kind, counts in sources_of(labels).items()},
        episodes=(_episode(dataset[row], labels[row]) for row in rows),
    )
    with whole(folder / CONTACT_SHEET) as draft:
        page.dump(str(draft), "utf-8", "replace")


def unusual_first(dataset: Sequence[Recording], labels: Sequence[Labels]) -> list[int]:
    """Take successes and failures in turn, each by how far a contact lies from its usual place, or is missing."""
    shares = np.array([own.contacts / each.length for each, own in zip(dataset, labels, strict=True)]).clip(max=2)
    successes, ranks = np.array([own.success for own in labels]), np.zeros(len(labels))
    for alike in filter(np.any, (successes, ~successes)):
        oddness = abs(shares[alike] - np.median(shares[alike], axis=0)).max(axis=1)
        ranks[alike] = np.argsort(-oddness, kind="stable").argsort()
    return np.lexsort((~successes, ranks)).tolist()


def _episode(recording: Recording, labels: Labels) -> dict[str, Any]:
    reached = np.flatnonzero(np.isfinite(labels.contacts))
    after = labels.contacts + _AFTER_SECONDS * recording.fps
    wanted = np.column_stack([labels.onsets, labels.contacts, after])[reached]
    steps = nearest_frames(recording, wanted)
    distinct = np.unique(steps) if recording.cameras else np.empty(0, int)
    pictures = dict(zip(distinct, map(_data_uri, tiled(recording, distinct, _VIEW, columns=2)), strict=True))
    along = np.linspace(0, recording.length, _CURVE_POINTS).round().astype(int)
    return {
        "recording": recording,
        "labels": labels,
        "stages": {
            stage + 1: [(step, pictures.get(step)) for step in own] for stage, own in zip(reached, steps, strict=True)
        },
        "curve": " ".join(f"{step},{1 - labels.progress[step]:.2f}" for step in along),
        "failure": labels.failed.argmax() if labels.failed.any() else None,
    }


def _data_uri(picture: np.ndarray) -> str:
    file = io.BytesIO()
    Image.fromarray(picture).save(file, "JPEG", quality=80)
    return f"data:image/jpeg;base64,{base64.b64encode(file.getvalue()).decode()}"
