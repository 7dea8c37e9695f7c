"""The only two ways the arms move: slowly home, and one checked step at a time."""

import math
import time
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from real.arm import Arm
from real.config import RigConfig
from real.errors import Hold
from real.guard import Guard
from real.limits import Limits
from real.pacing import PERIOD, Blend, Clock
from real.units import JOINTS, MILLI

HOMING_PERCENT = 20  # The arm's own speed limit, behind that of the commands.
_HOMING_GRIPPER_STEP = 30 * MILLI * PERIOD  # 30 mm a second.
_ARRIVED = 1 * MILLI
_WAIT_SECONDS = 5.0


class Motion:
    def __init__(self, arms: Sequence[Arm], guard: Guard, config: RigConfig) -> None:
        self._arms, self._guard, self._control = arms, guard, config.control
        self.limits = Limits(config)
        self.clock, self._blend = Clock(), Blend(config.control.blend_steps)

    def measured(self) -> np.ndarray:
        return np.array([arm.feedback.position() for arm in self._arms])

    def commanded(self) -> np.ndarray:
        return np.array([arm.command for arm in self._arms])

    def go_home(self, home: np.ndarray) -> None:
        """Power the arms where they stand, then go in a straight line in joint space."""
        self._engage()
        start = self.commanded()
        pace = [*[MILLI * self._control.homing_degrees_per_second * PERIOD] * 6, _HOMING_GRIPPER_STEP]
        steps = math.ceil(np.max(np.abs(home - start) / np.minimum(pace, self.limits.cap)))
        for waypoint in np.linspace(start, home, steps + 1)[1:]:
            self.clock.await_tick()
            self._send(waypoint, HOMING_PERCENT)
        for _ in self._ticks("the arms did not reach home"):
            self._send(home, HOMING_PERCENT)
            if np.abs(self.measured() - home)[JOINTS].max() <= _ARRIVED:
                break
        self.clock = Clock()  # So that the first action is blended, as after any pause.

    def follow(self, action: Any, paused: bool) -> None:
        self._guard.require_clear()
        target = self.limits.target(action, self.commanded())
        if paused:
            self._blend.start(self.measured(), target)
        self._send(self._blend(target), self._control.speed_percent)

    def _engage(self) -> None:
        for _ in self._ticks("the arms did not report their motors on"):
            self._guard.require_clear()
            present = self.limits.start(self.measured())
            for arm, values in zip(self._arms, present, strict=True):
                with self._guard.sending(arm):
                    arm.wake(values, HOMING_PERCENT)
            self.clock.sent()
            if all(arm.feedback.obeys for arm in self._arms):
                break
        for arm in self._arms:
            arm.engaged = True

    def _send(self, target: np.ndarray, speed: int) -> None:
        self._guard.require_clear()
        for arm, values in zip(self._arms, self.limits.step(target, self.commanded()), strict=True):
            with self._guard.sending(arm):
                arm.move(values, speed)
        self.clock.sent()

    def _ticks(self, failure: str) -> Iterator[None]:
        deadline = time.monotonic() + _WAIT_SECONDS
        while time.monotonic() < deadline:
            self.clock.await_tick()
            yield
        raise Hold(f"{failure} within {_WAIT_SECONDS:g} s")
