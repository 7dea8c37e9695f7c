"""One emulated arm's side of the CAN bus. It follows the frame layouts, not AgileX's firmware, which is closed."""

import time
from collections import deque
from typing import NamedTuple

import numpy as np

from dreamavoid_gym.libraries import require_extra
from real import frames
from real.units import JOINTS, MILLI

_TOP_SPEED = 180 * MILLI  # A second, at 100%.
_LOG_FRAMES = 100_000


class Heard(NamedTuple):
    time: float  # When it was sent, on the monotonic clock.
    can_id: int
    data: bytes


class Firmware:
    """It starts unpowered. To inject a fault, set `muted`, `status` or `driver_flags`."""

    def __init__(self, channel: str, position: np.ndarray) -> None:
        self._can = require_extra("can", "real")
        self._bus = self._can.Bus(channel, interface="virtual")
        self.log: deque[Heard] = deque(maxlen=_LOG_FRAMES)
        self.muted: set[int] = set()
        self.status, self.driver_flags = 0, [0] * 6
        self.powered = self.grips = False
        self.mode, self._move_mode, self._speed = frames.STANDBY, 0, 0
        self.target, self._setpoint = position.astype(float), position.astype(float)

    def advance(self, seconds: float) -> np.ndarray:
        """Obey the commands that have come, and return the servos' setpoint."""
        while (frame := self._bus.recv(0)) is not None:
            sent = frame.timestamp + time.monotonic() - time.time()
            self.log.append(Heard(sent, frame.arbitration_id, bytes(frame.data)))
            self._obey(frame.arbitration_id, bytes(frame.data))
        if self.powered and not self.status and (self.mode, self._move_mode) == (frames.CAN_CONTROL, frames.MOVE_J):
            reach = _TOP_SPEED * self._speed / 100 * seconds
            self._setpoint[JOINTS] += np.clip(self.target - self._setpoint, -reach, reach)[JOINTS]
        if self.grips:
            self._setpoint[6] = self.target[6]
        return self._setpoint

    def report(self, position: np.ndarray, with_drivers: bool) -> None:
        values = position.astype(int).tolist()
        self._send(frames.STATUS, frames.STATE.pack(self.mode, self.status, self._move_mode, 0, 0, 0, 0))
        for pair, can_id in enumerate(frames.JOINT_FEEDBACK):
            self._send(can_id, frames.PAIR.pack(*values[2 * pair : 2 * pair + 2]))
        self._send(frames.GRIPPER_FEEDBACK, frames.GRIP.pack(values[6], 0, frames.ENABLED * self.grips, 0))
        if with_drivers:
            for can_id, flags in zip(frames.DRIVERS, self.driver_flags, strict=True):
                self._send(can_id, frames.DRIVER.pack(240, 35, 30, flags | frames.ENABLED * self.powered, 0))

    def close(self) -> None:
        self.advance(0)
        self._bus.shutdown()

    def _obey(self, can_id: int, data: bytes) -> None:
        if can_id in frames.JOINT_COMMANDS:
            first = 2 * frames.JOINT_COMMANDS.index(can_id)
            self.target[first : first + 2] = frames.PAIR.unpack(data)
        elif can_id == frames.GRIPPER_COMMAND:
            self.target[6], _, code, _ = frames.GRIP.unpack(data)
            self.grips = bool(code & frames.GRIPPER_ON)
        elif can_id == frames.MODE:
            self.mode, self._move_mode, self._speed = data[:3]
        elif can_id == frames.ENABLE:
            self.powered = data[1] == frames.MOTORS_ON
        elif can_id == frames.STOP and data[0] == 1:
            self.status = 1
        elif can_id == frames.STOP and data[0] == 2:
            self.status, self.powered, self.mode = 0, False, frames.STANDBY

    def _send(self, can_id: int, data: bytes) -> None:
        if can_id not in self.muted:
            self._bus.send(self._can.Message(arbitration_id=can_id, data=data, is_extended_id=False))
