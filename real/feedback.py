"""What one arm last reported, kept per CAN id.

The SDK's getters cannot say this: they give zeros and NORMAL for an absent arm, one timestamp for three frames,
and objects that change while they are read.
"""

import math
import time
from typing import Any

import numpy as np

from real import frames

_DRIVER_PATIENCE = 5  # Drivers report less often than joints do.
_ALARM_SECONDS = 1.0  # A flag counts for this long, so that one in a single frame is not missed.
_SHIFTED = (frames.STATUS + 0x10, frames.STATUS + 0x20)
_NAMES = {
    frames.STATUS: "status",
    **dict(zip(frames.JOINT_FEEDBACK, ("J1 and J2", "J3 and J4", "J5 and J6"), strict=True)),
    frames.GRIPPER_FEEDBACK: "gripper",
    **{can_id: f"J{index + 1}'s driver" for index, can_id in enumerate(frames.DRIVERS)},
}
_NEVER = -math.inf, bytes(8)


class Feedback:
    def __init__(self, timeout: float) -> None:
        self._timeout = timeout
        self._latest: dict[int, tuple[float, bytes]] = {}
        self._alarm = -math.inf, ""

    def take(self, frame: Any) -> None:
        if frame.is_error_frame or frame.is_extended_id or len(frame.data) != 8:
            return
        # A frame that waited in a queue is as old as its arrival, not as its reading.
        arrived, data = time.monotonic() - max(time.time() - frame.timestamp, 0), bytes(frame.data)
        if not _is_garbled(frame.arbitration_id, data):
            self._latest[frame.arbitration_id] = arrived, data
        if complaint := _complaint(frame.arbitration_id, data):
            self.raise_alarm(complaint)

    def raise_alarm(self, complaint: str) -> None:
        self._alarm = time.monotonic(), complaint

    def fault(self) -> str | None:
        if time.monotonic() - self._alarm[0] < _ALARM_SECONDS:
            return self._alarm[1]
        stale = [can_id for can_id in _NAMES if not self.is_fresh(can_id)]
        if frames.STATUS in stale and any(map(self.is_fresh, _SHIFTED)):
            return "reports on shifted CAN ids, as a former leader arm does. Make it a follower and power it off and on"
        if len(stale) == len(_NAMES):
            return "is silent. Check its power, its cable, and that the channel is up at 1,000,000 bit/s"
        if stale:
            return "has gone silent on " + ", ".join(f"0x{can_id:X} ({_NAMES[can_id]})" for can_id in stale)
        return None

    def is_fresh(self, can_id: int) -> bool:
        patience = _DRIVER_PATIENCE if can_id in frames.DRIVERS else 1
        return time.monotonic() - self._latest.get(can_id, _NEVER)[0] <= patience * self._timeout

    def position(self) -> np.ndarray:
        """Return the seven values last heard. They mean something only while they are fresh."""
        joints = [value for can_id in frames.JOINT_FEEDBACK for value in frames.PAIR.unpack(self._data(can_id))]
        return np.array([*joints, frames.GRIP.unpack(self._data(frames.GRIPPER_FEEDBACK))[0]])

    @property
    def powered(self) -> bool:
        return all(frames.DRIVER.unpack(self._data(can_id))[3] & frames.ENABLED for can_id in frames.DRIVERS)

    @property
    def grips(self) -> bool:
        return bool(frames.GRIP.unpack(self._data(frames.GRIPPER_FEEDBACK))[2] & frames.ENABLED)

    @property
    def obeys(self) -> bool:
        """Whether every motor is on and the arm takes MOVE J commands from the bus."""
        mode, _, move, *_ = frames.STATE.unpack(self._data(frames.STATUS))
        return (mode, move) == (frames.CAN_CONTROL, frames.MOVE_J) and self.powered and self.grips

    def _data(self, can_id: int) -> bytes:
        return self._latest.get(can_id, _NEVER)[1]


def _is_garbled(can_id: int, data: bytes) -> bool:
    """The SDK's own reader drops these readings too. If they go on, the id is stale."""
    if can_id in frames.JOINT_FEEDBACK:
        return max(map(abs, frames.PAIR.unpack(data))) > frames.GARBLED_ANGLE
    return can_id == frames.GRIPPER_FEEDBACK and abs(frames.GRIP.unpack(data)[0]) > frames.GARBLED_WIDTH


def _complaint(can_id: int, data: bytes) -> str | None:
    if can_id in frames.COMMANDS:
        return f"is getting commands (0x{can_id:X}) from elsewhere. Unplug any leader arm from its bus"
    if can_id == frames.STATUS:
        mode, status, *_, error = frames.STATE.unpack(data)
        if status or error:
            return f"reports {frames.STATUSES.get(status, 'a fault')} (status {status}, error bits 0x{error:04X})"
        if mode not in (frames.STANDBY, frames.CAN_CONTROL):
            return f"is in control mode {mode}, such as teaching. Leaving it takes a reset, which drops the arm"
    if can_id in frames.DRIVERS:
        return _flagged(frames.DRIVER.unpack(data)[3], frames.DRIVER_FAULTS, can_id)
    if can_id == frames.GRIPPER_FEEDBACK:
        return _flagged(frames.GRIP.unpack(data)[2], frames.GRIPPER_FAULTS, can_id)
    return None


def _flagged(flags: int, meanings: dict[int, str], can_id: int) -> str | None:
    found = [meaning for bit, meaning in meanings.items() if flags >> bit & 1]
    return f"reports {' and '.join(found)} ({_NAMES[can_id]})" if found else None
