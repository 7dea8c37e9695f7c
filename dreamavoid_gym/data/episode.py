"""One recorded episode, stored as a compressed `.npz` of plain arrays."""

import io
import zlib
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any
from zipfile import ZIP_DEFLATED, BadZipFile, ZipFile

import numpy as np

from dreamavoid_gym.errors import DreamAvoidError, MismatchError
from dreamavoid_gym.files import whole

EPISODE_FORMAT = 1
_CAMERA_PREFIX, _SIBLING_PREFIX = "images/", "siblings/"
_NESTED = ("images", "siblings")


@dataclass(frozen=True)
class Siblings:
    """S other chunks, each tried from the saved state of one of an episode's decisions, for one replanning interval."""

    starts: np.ndarray  # (S,), the decision's step.
    plans: np.ndarray  # (S, replan, action_dim)
    lengths: np.ndarray  # (S,), the steps that ran.
    states: np.ndarray  # (S, replan, state_dim), after each step; the last one is repeated.
    geometry: np.ndarray  # (S, replan, geometry_size)
    progress: np.ndarray  # (S,), at the last step, as are the rest. NaN if the environment does not say.
    success: np.ndarray
    failed: np.ndarray
    images: dict[str, np.ndarray]


@dataclass(frozen=True)
class Episode:
    """T actions lie between T + 1 states. Images are kept for F of those steps, and plans for D."""

    seed: int
    success: bool
    instruction: str
    states: np.ndarray  # (T + 1, state_dim)
    actions: np.ndarray  # (T, action_dim)
    progress: np.ndarray  # (T + 1,)
    failed: np.ndarray  # (T + 1,), true from an irreversible failure on.
    contacts: np.ndarray  # (T + 1, stages), true from that stage's contact on.
    geometry: np.ndarray  # (T + 1, geometry_size), where the size is 0 if the environment gives none.
    frame_steps: np.ndarray  # (F,)
    images: dict[str, np.ndarray]  # (F, height, width, 3) for each camera.
    plan_steps: np.ndarray  # (D,), the steps at which a policy decided. A demonstrator has none.
    plans: np.ndarray  # (D, replan, action_dim), whole even where the episode ended first.
    intervened: np.ndarray  # (D,)
    siblings: Siblings | None = None
    forgone: np.ndarray | None = None  # (D,), where an explorer strayed: the chance of the chunk it passed over.

    def save(self, path: Path) -> None:
        with whole(path) as draft:
            draft.write_bytes(self.to_bytes())

    def to_bytes(self) -> bytes:
        arrays = {"format": EPISODE_FORMAT} | _flattened(self, "")
        arrays |= _flattened(self.siblings, _SIBLING_PREFIX) if self.siblings else {}
        file = io.BytesIO()
        # `np.savez_compressed` has no level, and at its own it takes a third as long as the episode did.
        with ZipFile(file, "w", ZIP_DEFLATED, compresslevel=1) as archive:
            for key, value in arrays.items():
                with archive.open(f"{key}.npy", "w", force_zip64=True) as member:
                    np.save(member, value, allow_pickle=False)
        return file.getvalue()

    @classmethod
    def load(cls, path: Path, images: bool = True) -> "Episode":
        try:
            with np.load(path) as stored:
                if stored["format"] != EPISODE_FORMAT:
                    raise MismatchError(
                        f"{path} has format version {stored['format']}, but this release reads {EPISODE_FORMAT}."
                    )
                branched = f"{_SIBLING_PREFIX}starts" in stored
                siblings = Siblings(**_gathered(Siblings, stored, _SIBLING_PREFIX, images)) if branched else None
                return cls(**_gathered(cls, stored, "", images), siblings=siblings)
        except MismatchError:
            raise
        except (BadZipFile, EOFError, KeyError, MemoryError, OSError, TypeError, ValueError, zlib.error) as error:
            raise DreamAvoidError(f"Cannot read the episode {path} ({error}). Delete it to record it again.") from error

    def contact_steps(self) -> np.ndarray:
        """Return each stage's first step in contact, or infinity."""
        return np.where(self.contacts.any(axis=0), self.contacts.argmax(axis=0), np.inf)

    def chunks_from(self, steps: np.ndarray, length: int) -> np.ndarray:
        """Return the `length` actions that followed each step, repeating the last one past the end."""
        return self.actions[np.minimum(steps[:, None] + np.arange(length), len(self.actions) - 1)]

    def decisions(self, replan: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Return (steps, plans, intervened). In a demonstration, any frame may be where a chunk starts."""
        if len(self.plan_steps):
            return self.plan_steps, self.plans, self.intervened
        steps = self.frame_steps[self.frame_steps < len(self.actions)]
        return steps, self.chunks_from(steps, replan), np.zeros(len(steps), bool)


def _flattened(record: Episode | Siblings, prefix: str) -> dict[str, Any]:
    arrays = {prefix + key: value for key, value in vars(record).items() if key not in _NESTED and value is not None}
    return arrays | {prefix + _CAMERA_PREFIX + name: clip for name, clip in record.images.items()}


def _gathered(kind: type[Episode | Siblings], stored: Any, prefix: str, images: bool) -> dict[str, Any]:
    wanted = [field for field in fields(kind) if field.default is not None or prefix + field.name in stored]
    arrays = {field.name: stored[prefix + field.name] for field in wanted if field.name not in _NESTED}
    cameras = prefix + _CAMERA_PREFIX
    clips = {key.removeprefix(cameras): stored[key] for key in stored if images and key.startswith(cameras)}
    return {key: value if value.ndim else value.item() for key, value in arrays.items()} | {"images": clips}
