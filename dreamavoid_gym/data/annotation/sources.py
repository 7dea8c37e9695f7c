"""From the words after --onsets and --progress to something that labels recordings."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from dreamavoid_gym.data.annotation import watching
from dreamavoid_gym.data.annotation.labels import Times
from dreamavoid_gym.data.annotation.onset_files import read_onsets
from dreamavoid_gym.data.annotation.signals import SIGNALS, Signals
from dreamavoid_gym.data.annotation_request import Request
from dreamavoid_gym.data.dataset import Recording
from dreamavoid_gym.data.gripper import lacks_contacts
from dreamavoid_gym.data.pictures import check_watchable
from dreamavoid_gym.data.progress.curve import SIMULATOR, Curve, from_simulator, from_time, simulated
from dreamavoid_gym.data.progress.robometer import ROBOMETER, Robometer, check_scorable
from dreamavoid_gym.data.progress.score_files import read_score_files
from dreamavoid_gym.errors import DreamAvoidError
from dreamavoid_gym.vlms.gemini import Gemini
from dreamavoid_gym.vlms.naming import load_vlm, names_a_vlm
from dreamavoid_gym.vlms.patience import Patience


@dataclass(frozen=True)
class Source:
    """Labels that are ready, by row, or a model that is yet to be asked."""

    ready: Mapping[int, Any] = field(default_factory=dict)
    settings: Mapping[str, Any] = field(default_factory=dict)
    model: str | None = None  # The source that its labels will name.
    ask: Callable[[Recording], Times | Curve] | None = None


def onset_source(
    recordings: Sequence[Recording], request: Request, patience: Patience, earlier: Mapping[str, Any]
) -> Source:
    """`earlier` holds the settings with which the folder's signals were found."""
    spec = request.onsets or SIGNALS
    if request.grippers is not None and spec != SIGNALS:
        raise DreamAvoidError("--grippers is for signals. Annotate with those first, and then give --onsets.")
    if names_a_vlm(spec):
        return _watcher(recordings, spec, request, patience)
    if request.stages or request.video_fps:
        raise DreamAvoidError("--stages and --video-fps are for a model: add --onsets gemini or --onsets vlm:REPO.")
    if spec == SIGNALS:
        given = {"lead_seconds": request.lead_seconds, "grippers": request.grippers}
        settings = {} if request.onsets else dict(earlier)
        settings |= {key: value for key, value in given.items() if value is not None}
        signals = Signals.of(recordings, [bool(each.success) for each in recordings], **settings)
        return Source({row: signals(each, bool(each.success)) for row, each in enumerate(recordings)}, settings)
    if spec == SIMULATOR:
        if all(lacks_contacts([simulated(each)]) for each in recordings):
            raise DreamAvoidError("These episodes hold no contacts from a simulator. Use --onsets signals.")
        times = (Times.before(simulated(each).contact_steps(), request.lead * each.fps, spec) for each in recordings)
        return Source(dict(enumerate(times)))
    if not Path(spec).exists():
        raise DreamAvoidError(
            f"--onsets {spec} is not a file, nor one of signals, simulator, gemini[:MODEL] and vlm:REPO_OR_DIR."
        )
    return Source(read_onsets(Path(spec), recordings, request.lead))


def progress_source(recordings: Sequence[Recording], request: Request, patience: Patience) -> Source:
    spec = request.progress or "time"
    if spec == "time":
        return Source({row: from_time(each, bool(each.success)) for row, each in enumerate(recordings)})
    if spec == SIMULATOR:
        curves = dict(enumerate(map(from_simulator, recordings)))
        if all(_is_stand_in(curves[row], each) for row, each in enumerate(recordings)):
            raise DreamAvoidError("These episodes hold no progress from a simulator. Use --progress time.")
        return Source(curves)
    if spec.partition(":")[0] == "robometer":
        robometer = Robometer(spec.partition(":")[2], patience)
        for recording in recordings:
            check_scorable(recording)
        return Source(settings=_shown(recordings, request), model=ROBOMETER, ask=robometer)
    if not Path(spec).is_dir():
        raise DreamAvoidError("--progress must be time, simulator, robometer:URL or a folder that exists.")
    return Source(read_score_files(Path(spec), recordings))


def _is_stand_in(curve: Curve, recording: Recording) -> bool:
    """Say whether it holds only what `step_labels` fills in where an environment is silent."""
    by_time = from_time(recording, bool(curve.progress[-1])).progress
    return np.array_equal(curve.progress, by_time) and not curve.failed(False)[:-1].any()


def _shown(recordings: Sequence[Recording], request: Request) -> dict[str, Any]:
    return {"cameras": sorted(recordings[0].cameras), "instruction": request.instruction}


def _watcher(recordings: Sequence[Recording], spec: str, request: Request, patience: Patience) -> Source:
    for recording in recordings:
        check_watchable(recording)
    vlm, stages = load_vlm(spec, patience), list(request.stages or [watching.DEFAULT_STAGE])
    settings: dict[str, Any] = _shown(recordings, request) | {"stages": stages}
    if isinstance(vlm, Gemini):
        settings["fps"] = request.video_fps or watching.GEMINI_FPS
        ask = partial(watching.ask_gemini, vlm, stages, settings["fps"])
    else:
        settings |= {"fps": request.video_fps or watching.LOCAL_FPS, "lead_seconds": request.lead}
        ask = partial(watching.ask_local, vlm, stages, settings["fps"], request.lead)
    return Source(settings=settings, model=watching.source_of(vlm), ask=ask)
