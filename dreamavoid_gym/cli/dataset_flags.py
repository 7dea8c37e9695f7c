"""The flags of `inspect` and `export`: which recordings, and what their files may not say."""

from dataclasses import dataclass
from typing import Annotated, Any

import tyro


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
