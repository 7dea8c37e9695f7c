"""Faults injected into a moving emulated rig, and how long after its timeout each ends in a hold on the bus."""

import time
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import numpy as np

from real import frames
from real.emulator.audit import joint_commands
from real.emulator.env import EmulatedEnv
from real.errors import Hold
from real.wrapper import RealTimeWrapper

_GIVE_UP_SECONDS = 10.0
_COLLISION = 1 << 4


def silent_bus(env: EmulatedEnv) -> float:
    env.world.arms["right"].muted = {frames.STATUS, *frames.JOINT_FEEDBACK, frames.GRIPPER_FEEDBACK, *frames.DRIVERS}
    return time.monotonic() + env.config.control.feedback_seconds


def stale_joint_pair(env: EmulatedEnv) -> float:
    env.world.arms["right"].muted = {frames.JOINT_FEEDBACK[1]}
    return time.monotonic() + env.config.control.feedback_seconds


def collision(env: EmulatedEnv) -> float:
    env.world.arms["right"].driver_flags[2] = _COLLISION
    return time.monotonic()


def frozen_camera(env: EmulatedEnv) -> float:
    env.world.frozen = {"front"}
    return time.monotonic() + env.config.control.camera_seconds


def nan_action(env: EmulatedEnv) -> float:
    action, given = env.look()["state"], time.monotonic()
    action[9] = np.nan
    with suppress(Hold):
        env.step(action)
    return given


def stalled_evaluator(env: EmulatedEnv) -> float:
    def stall(situation: Any, candidates: np.ndarray) -> np.ndarray:
        _wait_for(lambda: env.guard.reason is not None)
        return np.zeros(len(candidates))

    policy = RealTimeWrapper(lambda seen: seen["state"][None], method="consensus", selector=stall)
    last_command = joint_commands(env.world.arms["right"].log)[0][-1]
    with suppress(Hold):
        env.step(policy(env.look()))
    return last_command + env.config.control.decision_seconds


# Each returns when its timeout ends. The control loop then does nothing, as in a dream.
DRILLS: dict[str, Callable[[EmulatedEnv], float]] = {
    drill.__name__: drill
    for drill in (silent_bus, stale_joint_pair, collision, frozen_camera, nan_action, stalled_evaluator)
}


def seconds_to_hold(env: EmulatedEnv, drill: str) -> float:
    """Run a drill, mend the fault, and return how long after its timeout the later arm was told to stay."""
    action = env.reset(seed=0)[0]["state"]
    for _ in range(5):
        action[[0, 7]] += 0.01
        env.step(action)
    due, arms = DRILLS[drill](env), env.world.arms.values()
    # A command ends with the gripper's frame, and a hold with the last joints'.
    _wait_for(
        lambda: env.guard.reason is not None and all(arm.log[-1].can_id in frames.JOINT_COMMANDS[2:] for arm in arms)
    )
    env.world.frozen = set()
    for arm in arms:
        arm.muted, arm.driver_flags = set(), [0] * 6
    return max(arm.log[-1].time for arm in arms) - due


def _wait_for(condition: Callable[[], bool]) -> None:
    deadline = time.monotonic() + _GIVE_UP_SECONDS
    while not condition():
        if time.monotonic() > deadline:
            raise TimeoutError("the arms were never told to hold")
        time.sleep(0.01)
