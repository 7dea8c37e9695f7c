"""One episode of any format, read from its files on demand."""

from collections.abc import Generator, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import ClassVar

import numpy as np

from dreamavoid_gym.data.episode import Episode
from dreamavoid_gym.data.limits import FPS_RANGE, MOST_NUMBERS, MOST_PIXELS, MOST_STEPS
from dreamavoid_gym.data.readers.batches import OneAhead, blank, copy_image
from dreamavoid_gym.data.readers.damage import DatasetError, blaming

Images = Generator[np.ndarray, None, None]
Steps = Sequence[int] | np.ndarray | None


@dataclass(frozen=True, kw_only=True)
class Recording:
    """Row t holds an observation and the action taken at it. No file stays open, and no array is kept."""

    format: ClassVar[str]

    path: Path
    index: int  # The episode's number in its source.
    name: str  # Unique in its dataset, and safe as a file name.
    length: int
    fps: float
    cameras: dict[str, tuple[int, int]]  # (height, width)
    state_dim: int
    action_dim: int
    robot: str | None = None
    instruction: str = ""
    success: bool | None = None
    state_names: tuple[str, ...] | None = None
    action_names: tuple[str, ...] | None = None

    def __post_init__(self) -> None:
        if self.length < 1 or self.action_dim < 1:
            raise DatasetError(f"{self.where}: has no actions.")
        if self.length > MOST_STEPS or self.length * max(self.state_dim, self.action_dim) > MOST_NUMBERS:
            raise DatasetError(
                f"{self.where}: claims {self.length:,} steps of {self.state_dim:,} and {self.action_dim:,} numbers. "
                f"The limits are {MOST_STEPS:,} steps and {MOST_NUMBERS:,} numbers."
            )
        for name, size in self.cameras.items():
            if not (all(type(side) is int and side > 0 for side in size) and size[0] * size[1] <= MOST_PIXELS):
                raise DatasetError(f"{self.where}: camera {name!r} claims {size} pixels. The limit is {MOST_PIXELS:,}.")
        if not FPS_RANGE[0] <= self.fps <= FPS_RANGE[1]:
            raise DatasetError(f"{self.where}: has a frame rate of {self.fps}, outside {FPS_RANGE}. Give --fps.")
        if not isinstance(self.instruction, str) or not isinstance(self.robot, str | None):
            raise DatasetError(f"{self.where}: its instruction and its robot's name must be text.")

    @property
    def where(self) -> str:
        return f"{self.path}, episode {self.index}"

    @property
    def files(self) -> list[Path]:
        """Those that hold its images. Cached features are dropped when one changes."""
        return [self.path]

    @property
    def frame_steps(self) -> np.ndarray:
        """The steps that have images, in order."""
        return np.arange(self.length)

    def states(self) -> np.ndarray:
        """Return finite float32 (length, state_dim)."""
        with blaming(self.where):
            return self._checked("states", self._states(), self.state_dim)

    def actions(self) -> np.ndarray:
        """Return finite float32 (length, action_dim)."""
        with blaming(self.where):
            return self._checked("actions", self._actions(), self.action_dim)

    def frames(self, steps: Steps = None, cameras: Iterable[str] | None = None) -> dict[str, np.ndarray]:
        """Return uint8 RGB (len(steps), height, width, 3) for each camera. Steps may repeat, in any order."""
        steps = self._steps(steps)
        distinct, order = np.unique(steps, return_inverse=True)
        empty = {name: np.empty((0, *self.cameras[name], 3), np.uint8) for name in self._names(cameras)}
        [(_, clips)] = list(self.stream(distinct, empty, max(len(distinct), 1))) or [(distinct, empty)]
        return clips if np.array_equal(steps, distinct) else {name: clip[order] for name, clip in clips.items()}

    def stream(
        self, steps: Steps = None, cameras: Iterable[str] | None = None, batch: int = 16
    ) -> Iterator[tuple[np.ndarray, dict[str, np.ndarray]]]:
        """Yield (steps, their `frames`), at most `batch` at a time, in one pass over the files. Steps must rise."""
        steps = self._steps(steps)
        if (np.diff(steps) <= 0).any():
            raise DatasetError(f"{self.where}: a stream's steps must rise; `frames` takes them in any order.")
        parts = [steps[start : start + batch] for start in range(0, len(steps), batch)]
        with ExitStack() as stack, blaming(self.where):
            clips = {}
            for name in self._names(cameras):
                images = stack.enter_context(closing(self._images(name, steps)))
                thread = stack.enter_context(ThreadPoolExecutor(1))  # Decoders release the interpreter.
                jobs = [partial(self._clip, name, part, images, len(parts[0])) for part in parts]
                clips[name] = OneAhead(thread, jobs)
            for part in parts:
                yield part, {name: coming.take() for name, coming in clips.items()}

    def episode(self) -> Episode | None:
        """Return the simulator's labels and the policy's plans, without images. Only our own rollouts have them."""
        return None

    def _states(self) -> np.ndarray:
        raise NotImplementedError

    def _actions(self) -> np.ndarray:
        raise NotImplementedError

    def _images(self, camera: str, steps: np.ndarray) -> Images:
        """Yield the image of each of the rising `steps`."""
        raise NotImplementedError

    def _steps(self, steps: Steps) -> np.ndarray:
        if steps is None:
            return self.frame_steps
        wanted = np.asarray(steps, int).reshape(-1)
        if len(missing := np.setdiff1d(wanted, self.frame_steps)):
            raise DatasetError(f"{self.where}: step {missing[0]} has no image; `frame_steps` lists those that do.")
        return wanted

    def _names(self, cameras: Iterable[str] | None) -> list[str]:
        names = list(self.cameras if cameras is None else cameras)
        if missing := [name for name in names if name not in self.cameras]:
            raise DatasetError(f"{self.where}: has no camera {missing[0]!r}, only {list(self.cameras)}.")
        return names

    def _clip(self, camera: str, steps: np.ndarray, images: Images, batch: int) -> np.ndarray:
        clip = blank(batch, *self.cameras[camera], 3)[: len(steps)]
        for row, step in enumerate(steps):
            image = next(images, None)
            if image is None or image.shape != clip.shape[1:]:
                found = "no image" if image is None else f"an image of shape {image.shape}, not {clip.shape[1:]},"
                raise DatasetError(f"{self.where}: camera {camera!r} has {found} at step {step} of {self.length}.")
            copy_image(image, clip[row])
        return clip

    def _checked(self, kind: str, rows: np.ndarray, width: int) -> np.ndarray:
        if rows.shape != (self.length, width):
            raise DatasetError(f"{self.where}: its {kind} have shape {rows.shape}, not {(self.length, width)}.")
        if rows.dtype.kind not in "biuf":
            raise DatasetError(f"{self.where}: its {kind} are of type {rows.dtype}, not real numbers.")
        with np.errstate(over="ignore"):
            rows = rows.astype(np.float32)
        if len(bad := np.flatnonzero(~np.isfinite(rows).all(axis=1))):
            raise DatasetError(f"{self.where}: {len(bad)} of its {kind} hold NaN or infinity, from step {bad[0]}.")
        return rows
