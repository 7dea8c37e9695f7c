"""The moment before an episode's critical phase: what was seen until then, and the actions that followed."""

import hashlib
import io
import sys
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np

from dreamavoid_gym.data.annotation import Labels
from dreamavoid_gym.data.annotation.gathering import ASSUMED
from dreamavoid_gym.data.dataset import Recording
from dreamavoid_gym.data.pictures import tiled
from dreamavoid_gym.data.twins import distinct_rows, fingerprint
from dreamavoid_gym.errors import DreamAvoidError
from dreamavoid_gym.files import whole
from dreamavoid_gym.observation import Observation

HISTORY_FRAMES, ACTIONS_SHOWN = 5, 13
_HISTORY_SECONDS, _ACTION_SECONDS = 8 / 30, 4 / 30  # The paper's strides, at its 30 frames a second.


@dataclass(frozen=True)
class Case:
    recording: Recording
    step: int
    fails: bool

    @property
    def stride(self) -> int:
        return _stride(self.recording)

    def chunk(self) -> np.ndarray:
        """Return every action from `step` on, of which the text shows 13: 49 at 30 frames a second."""
        return self.recording.actions()[self.step : self.step + _span(self.recording)]

    def observation(self) -> Observation:
        cameras = {name: clip[0] for name, clip in self.recording.frames([self.step]).items()}
        return Observation(cameras, self.recording.states()[self.step], self.recording.instruction)

    def history(self) -> list[np.ndarray]:
        """Return five earlier pictures, and the current one."""
        back = np.arange(HISTORY_FRAMES, -1, -1) * _HISTORY_SECONDS * self.recording.fps
        return self.pictures(np.round(self.step - back))

    def pictures(self, steps: np.ndarray) -> list[np.ndarray]:
        return list(tiled(self.recording, _latest_frames(self.recording, steps)))

    @cached_property
    def digest(self) -> str:
        said = repr((self.step, self.fails, self.recording.instruction, self.recording.cameras, self.recording.fps))
        arrays = self.recording.states(), self.chunk(), *self.recording.frames([self.step]).values()
        return hashlib.sha256(said.encode() + b"".join(array.tobytes() for array in arrays)).hexdigest()

    def save(self, path: Path) -> None:
        """Write what a world model needs to dream this case."""
        seen, file = self.observation(), io.BytesIO()
        arrays = {"chunk": self.chunk(), "state": seen.state, "instruction": seen.instruction, "step": self.step}
        np.savez(file, **arrays, **{f"images/{name}": image for name, image in seen.cameras.items()})  # type: ignore[arg-type]
        with whole(path) as draft:
            draft.write_bytes(file.getvalue())


def find_cases(dataset: Sequence[Recording], labels: Sequence[Labels], stage: int | None = None) -> list[Case]:
    """Return a case at each episode's onset of `stage` (by default its last), and say why any has none.

    A failure ends early, so a chunk padded to its length would give the outcome away. The case moves back instead.
    """
    if stage is not None and not 1 <= stage <= len(labels[0].onsets):
        raise DreamAvoidError(f"--stage must be from 1 to {len(labels[0].onsets)}, not {stage}.")
    if not dataset[0].cameras:
        raise DreamAvoidError(f"{dataset[0].where} has no camera for a model to watch.")
    cases, left_out = [], defaultdict(list)
    for row in distinct_rows(dataset, (fingerprint(each.states(), each.actions()) for each in dataset)):
        recording, own = dataset[row], labels[row]
        onsets = own.onsets if stage is None else own.onsets[stage - 1 : stage]
        if own.success_source == ASSUMED:
            left_out["have no known outcome"].append(recording.name)
        elif np.isinf(onsets).all():
            left_out["do not reach the stage"].append(recording.name)
        elif recording.length < _span(recording):
            left_out["are shorter than a chunk"].append(recording.name)
        else:
            step = min(onsets[np.isfinite(onsets)][-1], recording.length - _span(recording))
            cases.append(Case(recording, int(_latest_frames(recording, np.array(step))), not own.success))
    for why, names in left_out.items():
        print(f"Leaving out {len(names)} episodes that {why}, the first being {names[0]}.", file=sys.stderr)
    return cases


def _stride(recording: Recording) -> int:
    return max(round(_ACTION_SECONDS * recording.fps), 1)


def _span(recording: Recording) -> int:
    return (ACTIONS_SHOWN - 1) * _stride(recording) + 1


def _latest_frames(recording: Recording, steps: np.ndarray) -> np.ndarray:
    """Never a later one, which would show the future."""
    kept = recording.frame_steps
    return kept[np.maximum(np.searchsorted(kept, steps, "right") - 1, 0)]
