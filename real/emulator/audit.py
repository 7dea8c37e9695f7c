"""Reading an emulated arm's log of commands: what the bus really carried, whatever the sender believed."""

from collections.abc import Iterable

import numpy as np

from real import frames
from real.emulator.firmware import Heard
from real.units import JOINT_HIGH, JOINT_LOW


def dangerous(log: Iterable[Heard], stroke: int = 70_000) -> list[Heard]:
    """Return every frame but an enable, MOVE J in position mode, or a target within the limits."""
    return [frame for frame in list(log) if not _is_safe(frame.can_id, frame.data, stroke)]


def joint_commands(log: Iterable[Heard]) -> tuple[np.ndarray, np.ndarray]:
    """Return when each whole command was sent, and its six joints."""
    times, commands, joints = [], [], [0] * 6
    for frame in list(log):
        if frame.can_id in frames.JOINT_COMMANDS:
            first = 2 * frames.JOINT_COMMANDS.index(frame.can_id)
            joints[first : first + 2] = frames.PAIR.unpack(frame.data)
            if first == 4:
                times.append(frame.time)
                commands.append(joints.copy())
    return np.array(times), np.reshape(commands, (-1, 6))


def _is_safe(can_id: int, data: bytes, stroke: int) -> bool:
    if can_id in frames.JOINT_COMMANDS:
        pair = frames.JOINT_COMMANDS.index(can_id)
        low, high = JOINT_LOW.reshape(3, 2)[pair], JOINT_HIGH.reshape(3, 2)[pair]
        return bool(np.all((low <= frames.PAIR.unpack(data)) & (high >= frames.PAIR.unpack(data))))
    if can_id == frames.GRIPPER_COMMAND:
        width, effort, code, set_zero = frames.GRIP.unpack(data)
        return 0 <= width <= stroke and effort > 0 and (code, set_zero) == (frames.GRIPPER_ON, 0)
    if can_id == frames.MODE:
        return (data[0], data[1], data[3]) == (frames.CAN_CONTROL, frames.MOVE_J, frames.POSITION_MODE)
    return can_id == frames.ENABLE and data[1] == frames.MOTORS_ON
