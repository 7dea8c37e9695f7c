"""What `dreamavoid annotate` is asked to do."""

from dataclasses import dataclass
from pathlib import Path

from dreamavoid_gym.errors import DreamAvoidError

LEAD_SECONDS = 0.75  # From an onset to its contact. Under the window's second, since contacts are found a little off.


@dataclass(frozen=True)
class Request:
    onsets: str | None = None
    """signals, simulator, gemini[:MODEL], vlm:REPO_OR_DIR, or your CSV or JSON. By default what --out holds, else
    signals. Gemini sends the videos to Google, with the key in GEMINI_API_KEY."""
    progress: str | None = None
    """time, simulator, robometer:URL, or a folder of .npy scores. By default what --out holds, else time."""
    outcomes: Path | None = None
    """A CSV of episode,success. An episode with no outcome counts as a successful demonstration."""
    stages: tuple[str, ...] = ()
    """For a model: each stage's contact in words, in order. By default one, the contact that decides the task."""
    instruction: str | None = None
    """For a model: the task, in place of what the episodes say."""
    video_fps: float | None = None
    """For a model: pictures it sees for each second, from 2 to 24. By default 10 for Gemini, 4 for a local one."""
    grippers: tuple[int, ...] | None = None
    """For signals: the action's gripper columns, counted from 0. By default they are recognised."""
    lead_seconds: float | None = None
    """From an onset to its contact, where a source gives only one of them. By default 0.75."""
    overwrite: bool = False
    """Let --onsets and --progress replace labels that came from your files or from another model."""
    sheet_episodes: int = 60
    """Episodes on the contact sheet, the most unusual first; 0 for no sheet."""

    def __post_init__(self) -> None:
        if not (self.video_fps is None or 2 <= self.video_fps <= 24):
            raise DreamAvoidError(f"--video-fps must be from 2 to 24, not {self.video_fps}.")
        if not 0 < self.lead <= 60:
            raise DreamAvoidError(f"--lead-seconds must be above 0 and at most 60, not {self.lead_seconds}.")
        if self.sheet_episodes < 0:
            raise DreamAvoidError(f"--sheet-episodes must be 0 or more, not {self.sheet_episodes}.")

    @property
    def lead(self) -> float:
        return LEAD_SECONDS if self.lead_seconds is None else self.lead_seconds
