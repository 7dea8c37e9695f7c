"""The flags that only `train --data` takes, and those that it must refuse."""

from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any

from dreamavoid_gym.errors import DreamAvoidError

ENV_ONLY = (
    *("demonstrations", "rollouts", "explorations", "validations", "verdicts", "rounds", "siblings"),
    *("horizon", "policy_steps", "simulator_state"),
)


@dataclass(frozen=True)
class Recordings:
    data: tuple[str, ...] = ()
    """Learn from these folders, files or hub ids, with no environment and no policy."""
    labels: Path | None = None
    """The --out of `dreamavoid annotate`. By default, labels come from the robot's motion, time and outcome."""
    cache: Path | None = None
    """Where features are kept, by default OUT/cache. Several runs may share one."""
    cameras: str = ""
    """Those to use, joined by commas: NAME or, if the robot calls it otherwise, RECORDED=LIVE. By default, all."""
    fps: float | None = None
    """The control rate, where the files do not say."""
    robot: str | None = None
    """piperx, if the files do not say so, to use its kinematics."""
    swap_colours: bool = False
    """Exchange red and blue in HDF5 frames."""
    held_out: float = 0.15
    """The share of the successes, and of the failures, on which the result is judged and not trained."""
    dream_episodes: int = 200
    """The most episodes whose frames between decisions are encoded, for the evaluators that dream features."""

    def __post_init__(self) -> None:
        if not 0 < self.held_out <= 0.5:
            raise DreamAvoidError(f"--held-out must be above 0 and at most 0.5, not {self.held_out}.")
        if self.dream_episodes < 1:
            raise DreamAvoidError(f"--dream-episodes must be at least 1, not {self.dream_episodes}.")
        names = self.live_names()
        if not (all(map(all, names.items())) and len(set(names.values())) == len(self._cameras)):
            raise DreamAvoidError(f"--cameras names each camera once, as NAME or RECORDED=LIVE, not {self.cameras}.")

    def live_names(self) -> dict[str, str]:
        return {entry.partition("=")[0].strip(): entry.split("=", 1)[-1].strip() for entry in self._cameras}

    @property
    def _cameras(self) -> list[str]:
        return list(filter(str.strip, self.cameras.split(",")))


def changed(flags: Any) -> list[str]:
    """Return the fields of a dataclass that are not at their defaults."""
    return [field.name for field in fields(flags) if getattr(flags, field.name) != field.default]


def refuse_flags(names: list[str], needed: str) -> None:
    if names:
        flags = ", ".join(f"--{name.replace('_', '-')}" for name in names)
        raise DreamAvoidError(f"Only training with {needed} takes {flags}.")
