"""The conditions in which a model watches what comes next: dreamed, or as it was recorded."""

import hashlib
import pkgutil
from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path

import av
import numpy as np

from dreamavoid_gym.checkpoint import Checkpoint
from dreamavoid_gym.data.limits import check_size
from dreamavoid_gym.data.pictures import VIEW, tile
from dreamavoid_gym.errors import DreamAvoidError
from dreamavoid_gym.evaluation.checkpoint_files import DECODER_FOLDER, checkpoint_files
from dreamavoid_gym.evaluation.fingerprint import digest
from dreamavoid_gym.observation import Observation, as_rgb, to_numpy
from dreamavoid_gym.pilot.cases import ACTIONS_SHOWN, Case
from dreamavoid_gym.pilot.conditions import Condition
from dreamavoid_gym.policies.loading import search_working_folder
from dreamavoid_gym.storage import MANIFEST
from dreamavoid_gym.visible import dream_through, why_invisible
from dreamavoid_gym.vlms.prompt import Clip, Part

_MOST_CLIP_BYTES = 1_000_000_000

Frames = np.ndarray | Mapping[str, np.ndarray]  # (frames, height, width, 3): one picture, or one for each camera.
Dreamer = Callable[[Observation, np.ndarray], Frames]


def load_dreams(spec: str) -> Condition:
    """Return the condition that --dreams names."""
    if (Path(spec) / MANIFEST).is_file():
        return checkpoint_dreams(Checkpoint.load(spec))
    if not spec.startswith("python:"):
        return dreamed_clips(Path(spec))
    search_working_folder()
    try:
        return dreamed_video(pkgutil.resolve_name(spec.removeprefix("python:")), spec)
    except (AttributeError, ImportError, ValueError) as error:
        raise DreamAvoidError(f"Cannot load the dreamer {spec}: {error}") from error


def dreamed_video(dreamer: Dreamer, name: str) -> Condition:
    """`name` tells one dreamer's stored answers from another's."""

    def show(case: Case) -> list[Part]:
        return _video("predicted", case, dreamer(case.observation(), case.chunk()), f"The dream of {name}")

    return Condition("Dreamed video", show, version=lambda case: name)


def checkpoint_dreams(checkpoint: Checkpoint) -> Condition:
    if reason := why_invisible(checkpoint, "dreamavoid"):
        raise DreamAvoidError(reason)
    files = checkpoint_files(checkpoint.folder) + checkpoint_files(checkpoint.folder / DECODER_FOLDER)
    return dreamed_video(partial(dream_through, checkpoint), f"the checkpoint {digest(files)}")


def dreamed_clips(folder: Path) -> Condition:
    """Dreams made elsewhere: NAME.mp4 or NAME.npy for each case."""

    def show(case: Case) -> list[Part]:
        path = _clip_path(folder, case)
        return _video("predicted", case, _read_clip(path), str(path))

    return Condition("Dreamed video", show, version=partial(_clip_digest, folder))


def recorded_video() -> Condition:
    def show(case: Case) -> list[Part]:
        pictures = case.pictures(case.step + case.stride * np.arange(ACTIONS_SHOWN))
        return _video("recorded", case, np.stack(pictures), case.recording.where)

    return Condition("Recorded video (upper bound)", show)


def _video(kind: str, case: Case, frames: Frames, where: str) -> list[Part]:
    given = frames if isinstance(frames, Mapping) else {"video": frames}
    clips = {name: to_numpy(clip) for name, clip in given.items()}
    shapes = [clip.shape for clip in clips.values()]
    if len({shape[:1] for shape in shapes}) != 1 or not all(len(s) == 4 and all(s) and 3 in s[1::2] for s in shapes):
        raise DreamAvoidError(
            f"{where} must be (frames, height, width, 3), equally long for each camera, not {shapes}."
        )
    side = VIEW if isinstance(frames, Mapping) else max(case.pictures(np.array([case.step]))[0].shape)
    chosen = np.unique(np.linspace(0, shapes[0][0] - 1, ACTIONS_SHOWN).round().astype(int))
    pictures = [tile({name: as_rgb(clip[at], where) for name, clip in clips.items()}, side) for at in chosen]
    seconds = (ACTIONS_SHOWN - 1) * case.stride / case.recording.fps
    clip = Clip(pictures, max(len(pictures) - 1, 1) / seconds)
    return [f"This is a {kind} video of the next {seconds:.1f} seconds, as the robot runs its actions.", clip]


def _clip_path(folder: Path, case: Case) -> Path:
    paths = [path for suffix in ("mp4", "npy") if (path := folder / f"{case.recording.name}.{suffix}").is_file()]
    if len(paths) != 1:
        raise DreamAvoidError(f"{folder} must hold one dream for each case, such as {case.recording.name}.mp4 or .npy.")
    return paths[0]


def _clip_digest(folder: Path, case: Case) -> str:
    return hashlib.sha256(_clip_path(folder, case).read_bytes()).hexdigest()


def _read_clip(path: Path) -> np.ndarray:
    try:
        if path.suffix == ".npy":
            return np.load(path, mmap_mode="r")
        with av.open(str(path), format="mp4") as container:
            frames: list[np.ndarray] = []
            for frame in container.decode(video=0):
                check_size("it", (len(frames) + 1, frame.height, frame.width, 3), _MOST_CLIP_BYTES)
                frames.append(frame.to_ndarray(format="rgb24"))
            return np.stack(frames)
    except (av.FFmpegError, EOFError, IndexError, OSError, ValueError) as error:
        raise DreamAvoidError(f"Cannot read the dream {path}: {error}") from error
