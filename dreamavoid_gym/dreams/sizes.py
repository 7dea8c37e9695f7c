"""The video model's presets."""

from dataclasses import dataclass
from types import ModuleType

from dreamavoid_gym.libraries import require_extra


@dataclass(frozen=True)
class VideoSize:
    view_size: int  # Pixels along a camera's tile.
    patch: int  # Pixels along what one token covers; 0 for one token a frame.
    width: int
    layers: int
    student_steps: int


VIDEO_SIZES = {
    "small": VideoSize(view_size=64, patch=0, width=160, layers=4, student_steps=1),
    "medium": VideoSize(view_size=128, patch=32, width=512, layers=12, student_steps=4),
    "large": VideoSize(view_size=256, patch=32, width=1024, layers=24, student_steps=4),
}


def from_diffusers(module: str = "") -> ModuleType:
    return require_extra(f"diffusers.{module}".rstrip("."), "video")
