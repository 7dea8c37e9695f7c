"""The CAN ids and layouts of a PiperX. All frames are 8 bytes, big-endian."""

from struct import Struct

STOP, MODE, GRIPPER_COMMAND, ENABLE = 0x150, 0x151, 0x159, 0x471
JOINT_COMMANDS = (0x155, 0x156, 0x157)
COMMANDS = (STOP, MODE, *JOINT_COMMANDS, GRIPPER_COMMAND, ENABLE)

STATUS, GRIPPER_FEEDBACK = 0x2A1, 0x2A8
JOINT_FEEDBACK = (0x2A5, 0x2A6, 0x2A7)
DRIVERS = (0x261, 0x262, 0x263, 0x264, 0x265, 0x266)

PAIR = Struct(">ii")
GRIP = Struct(">ihBB")  # Width, effort, code or flags, set-zero.
STATE = Struct(">BBBBBBH")  # Control mode, status, move mode, teaching, motion, trajectory, error bits.
DRIVER = Struct(">HhbBH")  # Voltage, two temperatures, flags, current.
GARBLED_ANGLE, GARBLED_WIDTH = 3_000_000, 150_000  # Feedback beyond these is no reading.

STANDBY, CAN_CONTROL = 0, 1
MOVE_J = 1
POSITION_MODE = 0  # The other one, 0xAD, can lose torque on a restart.
ALL_MOTORS, MOTORS_ON, GRIPPER_ON = 7, 2, 1
ENABLED = 1 << 6  # Among a driver's or the gripper's flags.

_SHARED_FLAGS = {0: "undervoltage", 1: "a hot motor", 2: "overcurrent", 3: "a hot driver", 5: "a driver error"}
DRIVER_FAULTS = _SHARED_FLAGS | {4: "a collision", 7: "a stall"}
GRIPPER_FAULTS = _SHARED_FLAGS | {4: "a sensor fault"}
STATUSES = {1: "an emergency stop", 4: "a target beyond its limits", 5: "a broken joint link", 7: "a collision"}
