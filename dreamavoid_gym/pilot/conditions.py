"""The ways of showing a model what the robot is about to do, which are the rows of Table 1; here, as text."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from dreamavoid_gym.envs import piperx
from dreamavoid_gym.pilot.cases import Case
from dreamavoid_gym.vlms.prompt import Part

_ARMS = "Each line has the left arm, then the right: "
_PIPERX_JOINTS = _ARMS + "six absolute joint angles in radians, and the gripper's opening in metres."
_PIPERX_TOOLS = _ARMS + (
    "the fingertips' x, y and z in metres from that arm's base (z is up), a rotation vector in radians away from "
    "pointing straight down, and the gripper's opening in metres."
)


@dataclass(frozen=True)
class Condition:
    label: str
    show: Callable[[Case], list[Part]]
    few_shot: bool = False
    # What an answer depends on besides the case and the label. It raises if the case cannot be shown.
    version: Callable[[Case], str] = lambda case: ""


def action_text(label: str, meaning: str, convert: Callable[[np.ndarray], np.ndarray] = np.asarray) -> Condition:
    def show(case: Case) -> list[Part]:
        seconds = case.stride / case.recording.fps
        rows = convert(case.chunk()[:: case.stride])
        lines = (f"+{at * seconds:.2f} s: " + " ".join(f"{value:.4f}" for value in row) for at, row in enumerate(rows))
        return ["\n".join([f"The robot will now run these actions. {meaning}", *lines, ""])]

    return Condition(label, show, few_shot=True, version=lambda case: meaning)


def text_conditions(robot: str | None, action_dim: int, meaning: str) -> dict[str, Condition]:
    """Only the PiperX's kinematics are known. Another robot's actions are shown as recorded, with their `meaning`."""
    if (robot, action_dim) != ("piperx", len(piperx.LOW)):
        return {"actions": action_text("Action text", meaning)}
    return {
        "joints": action_text("Joint-space text", _PIPERX_JOINTS),
        "eef": action_text("EEF-space text", _PIPERX_TOOLS, piperx.to_tool_space),
    }
