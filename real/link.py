"""One arm's bus, through `piper_sdk`. These four frames are all that the project can send: none drops an arm."""

import tempfile
import threading
from collections.abc import Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import Any
from urllib.parse import quote

from filelock import FileLock, Timeout

from dreamavoid_gym.errors import DreamAvoidError
from dreamavoid_gym.libraries import check_version, require_extra
from real import frames
from real.config import ArmConfig
from real.errors import Hold
from real.feedback import Feedback
from real.units import MILLI

_LISTEN_SECONDS = 0.05


class Link:
    def __init__(self, config: ArmConfig, feedback: Feedback) -> None:
        self._config, self._feedback = config, feedback
        self._closing = threading.Event()
        with ExitStack() as opened:
            if config.bus != "virtual":  # Which no other process can reach.
                opened.enter_context(claim_channel(config.channel))
            self._sdk = _connect(config)
            self._port = self._sdk.GetCanBus()
            opened.callback(self._port.Close)
            self._quiet_send, self._port.SendCanMessage = self._port.SendCanMessage, self._send
            # In place of `ConnectPort`, whose reader spins on a failed bus and whose threads outlive it.
            self._reader = threading.Thread(target=self._listen, name=f"read {config.channel}", daemon=True)
            self._reader.start()
            self._opened = opened.pop_all()

    def enable(self) -> None:
        self._sdk.EnableArm(frames.ALL_MOTORS, frames.MOTORS_ON)

    def set_speed(self, percent: int) -> None:
        self._sdk.MotionCtrl_2(frames.CAN_CONTROL, frames.MOVE_J, percent, frames.POSITION_MODE)

    def set_joints(self, joints: Sequence[int]) -> None:
        self._sdk.JointCtrl(*joints)

    def set_gripper(self, width: int) -> None:
        self._sdk.GripperCtrl(width, round(MILLI * self._config.gripper_newton_metres), frames.GRIPPER_ON, 0)

    def close(self) -> None:
        self._closing.set()
        self._reader.join(1)
        self._opened.close()

    def _send(self, can_id: int, data: Any) -> Any:
        """The SDK would only log a failed send, and go on to the next joints."""
        status = self._quiet_send(can_id, data)
        if status is not self._port.CAN_STATUS.SEND_MESSAGE_SUCCESS:
            raise Hold(f"sending 0x{can_id:X} on {self._config.channel} failed ({status.name})")
        return status

    def _listen(self) -> None:
        while not self._closing.is_set():
            try:
                if (frame := self._port.recv_bus.recv(_LISTEN_SECONDS)) is not None:
                    self._feedback.take(frame)
            except Exception as error:  # Each adapter has its own, and the bus may come back.
                self._feedback.raise_alarm(f"cannot be heard: {error}")
                self._closing.wait(_LISTEN_SECONDS)


def claim_channel(channel: str) -> Any:
    try:
        return FileLock(Path(tempfile.gettempdir(), f"dreamavoid-{quote(channel, safe='')}.lock")).acquire(timeout=0)
    except Timeout:
        raise DreamAvoidError(f"{channel} is in use by another run or environment. Close that one first.") from None


def _connect(config: ArmConfig) -> Any:
    interface = require_extra("piper_sdk", "real").C_PiperInterface_V2
    check_version("piper_sdk", "==0.6.2")
    # The SDK keeps one instance per channel, with its first caller's options. Its own limits stay off: they are
    # the Piper's, not the PiperX's.
    sdk = type("Unshared", (interface,), {"_instances": {}})(config.channel, judge_flag=False, can_auto_init=False)
    bring_up = f"If `ip link` lists it, run `sudo ip link set {config.channel} up type can bitrate 1000000`"
    advice = "Check its path" if config.bus == "slcan" else bring_up
    failure = DreamAvoidError(f"Cannot open the {config.bus} channel {config.channel}. {advice}.")
    try:
        sdk.CreateCanBus(config.channel, bustype=config.bus)
        # With one handle, any command that is heard came from someone else. On Linux the SDK opens two, and shutting
        # only one would take a serial adapter off the bus: so shut both, and open one.
        port = sdk.GetCanBus()
        port.Close()
        port._share_bus_between_rx_tx = True
        port.Init()
    except OSError as error:
        raise failure from error
    if port.recv_bus is None:  # It keeps some failures to itself.
        raise failure
    return sdk
