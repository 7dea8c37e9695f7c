"""One arm: what it was last told, whether it follows, and how it is made to stay."""

import threading

import numpy as np

from real import frames
from real.config import ArmConfig, Control
from real.feedback import Feedback
from real.link import Link
from real.units import GRIPPER, JOINT_HIGH, JOINT_LOW, JOINTS, MILLI


class Arm:
    """Opening and closing one sends nothing. Whoever sends holds `lock`: the SDK builds all frames in one object."""

    def __init__(self, side: str, config: ArmConfig, control: Control) -> None:
        self.name = f"the {side} arm ({config.channel})"
        self.feedback = Feedback(control.feedback_seconds)
        self.lock = threading.Lock()
        self.command: np.ndarray | None = None
        self.engaged = False  # It has been seen to obey, and so must go on doing so.
        self._squeeze: int | None = None  # The gripper's last command before `forget`.
        self._lag = round(MILLI * control.lag_degrees)
        self._link = Link(config, self.feedback)

    def fault(self) -> str | None:
        if fault := self.feedback.fault():
            return f"{self.name} {fault}"
        if not self.engaged or (command := self.command) is None:
            return None
        if not self.feedback.obeys:
            return f"{self.name} has a motor off, or has left MOVE J under CAN control"
        lags = np.abs(command - self.feedback.position())[JOINTS]
        if lags.max() > self._lag:
            return f"{self.name} does not follow: J{lags.argmax() + 1} is {lags.max() / MILLI:.1f}° from its command"
        return None

    def forget(self) -> None:
        """Drop the last command. The arm may have been moved since, and a hold must never send it back there."""
        with self.lock:
            if self.command is not None:
                self._squeeze = int(self.command[GRIPPER])
            self.engaged, self.command = False, None

    def wake(self, present: np.ndarray, speed: int) -> None:
        """Ask for power at the present pose, which is set first: the arm may remember an older target."""
        values = present.copy()
        if self.command is not None and self.feedback.powered:
            values = self.command  # An arm that is told its own reading again and again sags a little each time.
        elif self._squeeze is not None and self.feedback.grips:
            values[GRIPPER] = self._squeeze
        self._link.set_joints(values[JOINTS].tolist())
        self._link.enable()
        self.move(values, speed)

    def move(self, values: np.ndarray, speed: int) -> None:
        self.command = values
        self._link.set_speed(speed)
        self._link.set_joints(values[JOINTS].tolist())
        self._link.set_gripper(int(values[GRIPPER]))

    def hold(self) -> None:
        """Aim each joint where it is, or, if that is not known, where it was last sent.

        The gripper is left alone: told its measured width, it would stop squeezing and drop what it holds.
        """
        if self.command is None:
            return
        values = self.command.copy()
        fresh = np.repeat([self.feedback.is_fresh(can_id) for can_id in frames.JOINT_FEEDBACK], 2)
        way = (self.feedback.position() - values)[JOINTS]
        # A reading farther off than the arm can have fallen behind is not to be trusted with a move.
        believed = fresh & (np.abs(way) <= 2 * self._lag)
        values[JOINTS] = np.clip(values[JOINTS] + way * believed, JOINT_LOW, JOINT_HIGH)
        self._link.set_joints(values[JOINTS].tolist())
        self.command = values

    def close(self) -> None:
        self._link.close()
