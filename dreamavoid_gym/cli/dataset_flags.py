"""The flags of the commands that read recordings: which recordings, and what their files may not say."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

import tyro

from dreamavoid_gym.errors import DreamAvoidError


@dataclass(kw_only=True)
class DatasetFlags:
    datasets: Annotated[tyro.conf.Positional[list[str]], tyro.conf.arg(metavar="DATASET [DATASET ...]")]
    """Folders, files or hub ids: LeRobot, HDF5 of ALOHA, LIBERO, robomimic or RoboTwin, or our own rollouts."""
    fps: float | None = None
    """Steps a second, where the files do not say or are wrong."""
    robot: str | None = None
    """The robot's name, where the files do not say. Our own rig is piperx."""
    cameras: Annotated[str | None, tyro.conf.arg(metavar="A,B")] = None
    """Read these cameras alone."""
    swap_colours: tyro.conf.FlagCreatePairsOff[bool] = False
    """Exchange red and blue in HDF5 frames."""

    @property
    def hints(self) -> dict[str, Any]:
        cameras = None if self.cameras is None else [name.strip() for name in self.cameras.split(",") if name.strip()]
        return {"fps": self.fps, "robot": self.robot, "cameras": cameras, "swap_colours": self.swap_colours}

    def check_outside(self, out: Path) -> None:
        if any(out.expanduser().resolve().is_relative_to(Path(each).expanduser().resolve()) for each in self.datasets):
            raise DreamAvoidError(f"{out} is inside the dataset, where it would pass for more episodes.")
