"""What a rig's config file holds. Every value is checked here, before anything is opened."""

from dataclasses import dataclass, field, fields
from typing import Any

import numpy as np

from dreamavoid_gym.errors import DreamAvoidError
from dreamavoid_gym.methods import check_name
from real.units import JOINT_HIGH, JOINT_LOW, MILLI

SIDES = ("left", "right")
BUSES = ("socketcan", "slcan", "virtual")
INSTRUCTIONS = {
    "cup": "Pick up the paper cup and put it into the cup sleeve.",
    "charger": "Plug the charger into the socket.",
    "cap": "Open the cap of the spray.",
    "screw": "Insert the screw into the hole in the box.",
}


def _check_number(name: str, value: Any, low: float, high: float, whole: bool = False) -> None:
    if type(value) not in ((int,) if whole else (int, float)) or not low <= value <= high:
        raise DreamAvoidError(f"{name} must be a {'whole ' * whole}number from {low:g} to {high:g}, not {value!r}.")


def _is_name(text: str) -> bool:
    return bool(text) and text.isprintable() and text == text.strip()


def _check_length(name: str, values: Any, length: int) -> None:
    if not isinstance(values, list | tuple) or len(values) != length:
        raise DreamAvoidError(f"{name} must be a list of {length} numbers, not {values!r}.")


@dataclass(frozen=True)
class ArmConfig:
    channel: str
    home_degrees: tuple[float, ...]
    home_gripper_mm: float
    gripper_stroke_mm: float = 70
    gripper_newton_metres: float = 1
    bus: str = "socketcan"

    def __post_init__(self) -> None:
        if not (isinstance(self.channel, str) and _is_name(self.channel)):
            raise DreamAvoidError(f'channel must be a name such as "can0", not {self.channel!r}.')
        check_name("bus", self.bus, BUSES)
        _check_length("home_degrees", self.home_degrees, 6)
        for joint, angle in enumerate(self.home_degrees):
            _check_number(f"J{joint + 1} of home_degrees", angle, JOINT_LOW[joint] / MILLI, JOINT_HIGH[joint] / MILLI)
        _check_number("gripper_stroke_mm", self.gripper_stroke_mm, 10, 100)
        _check_number("home_gripper_mm", self.home_gripper_mm, 0, self.gripper_stroke_mm)
        _check_number("gripper_newton_metres", self.gripper_newton_metres, 0.1, 5)

    @property
    def home(self) -> np.ndarray:
        return np.rint(MILLI * np.array([*self.home_degrees, self.home_gripper_mm]))


@dataclass(frozen=True)
class CameraConfig:
    realsense: str | None = None  # A serial number.
    opencv: int | str | None = None  # An index or a device's path.
    size: tuple[int, int] = (640, 480)  # Width and height, as captured.
    resize: tuple[int, int] | None = None

    def __post_init__(self) -> None:
        given = type(self.realsense), type(self.opencv)
        if given not in ((str, type(None)), (type(None), int), (type(None), str)) or self.realsense == "":
            raise DreamAvoidError('give either realsense = "SERIAL", in quotes, or opencv = INDEX or "PATH".')
        if isinstance(self.opencv, int):
            _check_number("opencv", self.opencv, 0, 9999, whole=True)
        for name, size in {"size": self.size, "resize": self.size if self.resize is None else self.resize}.items():
            _check_length(name, size, 2)
            for side in size:
                _check_number(f"each side of {name}", side, 16, 4096, whole=True)

    @property
    def shape(self) -> tuple[int, int, int]:
        width, height = self.resize or self.size
        return height, width, 3


def _ranged(default: float, low: float, high: float) -> Any:
    return field(default=default, metadata={"range": (low, high)})


@dataclass(frozen=True)
class Control:
    """docs/real.md explains each. None of the checks can be turned off."""

    step_degrees: float = _ranged(3, 0.1, 6)
    step_gripper_mm: float = _ranged(5, 0.1, 20)
    jump_degrees: float = _ranged(30, 1, 90)
    lag_degrees: float = _ranged(15, 1, 45)
    speed_percent: int = _ranged(50, 1, 100)
    homing_degrees_per_second: float = _ranged(15, 1, 30)
    blend_steps: int = _ranged(5, 1, 30)
    feedback_seconds: float = _ranged(0.1, 0.02, 2)
    camera_seconds: float = _ranged(0.25, 0.05, 2)
    decision_seconds: float = _ranged(10, 0.1, 120)
    trigger_hz: float = _ranged(10, 1, 30)
    trigger_seconds: float = _ranged(1, 0.1, 10)
    episode_seconds: float = _ranged(20, 0.1, 600)

    def __post_init__(self) -> None:
        for each in fields(self):
            low, high = each.metadata["range"]
            _check_number(each.name, getattr(self, each.name), low, high, whole=each.type is int)


@dataclass(frozen=True)
class RigConfig:
    arms: dict[str, ArmConfig]
    cameras: dict[str, CameraConfig]
    control: Control = field(default_factory=Control)

    def __post_init__(self) -> None:
        if not (self.arms and self.cameras):
            raise DreamAvoidError("a rig needs at least one [arms.left] or [arms.right], and one [cameras.NAME].")
        if odd := [name for name in self.cameras if not _is_name(name)]:
            raise DreamAvoidError(f"a camera needs a name such as [cameras.front], not {odd[0]!r}.")
        # The left arm's values come first, whatever order the file has.
        sides = sorted(check_name("arm", side, SIDES) for side in self.arms)
        object.__setattr__(self, "arms", {side: self.arms[side] for side in sides})
        if len({arm.channel for arm in self.arms.values()}) < len(self.arms):
            raise DreamAvoidError("each arm needs a channel of its own: on one, both would obey every command.")
        if len({(camera.realsense, camera.opencv) for camera in self.cameras.values()}) < len(self.cameras):
            raise DreamAvoidError("two cameras name the same device.")
