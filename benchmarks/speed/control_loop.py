"""The real rig's control loop, on emulated arms through the real SDK. Every time is read off the bus."""

import time
from dataclasses import replace
from typing import Any

import numpy as np
import torch

from dreamavoid_gym import BUILTIN_TASKS, Checkpoint, DreamAvoidWrapper, shipped_checkpoint
from dreamavoid_gym.situation import Situation
from dreamavoid_gym.trigger.history import FrameHistory
from real.emulator.audit import dangerous, joint_commands
from real.emulator.drills import DRILLS, seconds_to_hold
from real.emulator.env import EmulatedEnv, builtin_rig
from real.pacing import PERIOD
from real.units import MILLI
from real.wrapper import RealTimeWrapper

EPISODES, STEPS, REPEATS = 10, 75, 3
TRIGGER_SECONDS = 0.05  # What the paper's takes.
PAUSE_SECONDS = 2.0


def measure() -> dict[str, float]:
    """`ratio` is the 99th-percentile period over 1/30 s, replans included, while a trigger is polled at 10 Hz."""
    torch.set_num_threads(1)
    checkpoint, rig = Checkpoint.load(shipped_checkpoint(BUILTIN_TASKS["charger"])), builtin_rig()
    rig, polls = replace(rig, control=replace(rig.control, homing_degrees_per_second=30)), []

    def trigger(situation: Situation) -> float:
        """Work with the shipped trigger for as long as the paper's does, and never fire, so as never to be let off."""
        polls.append(time.monotonic())
        while time.monotonic() < polls[-1] + TRIGGER_SECONDS:
            checkpoint.trigger.score(replace(situation, history=FrameHistory(checkpoint.encoder)))
        return 0.0

    with EmulatedEnv(rig) as env:
        policy = RealTimeWrapper("small", checkpoint, trigger=trigger, control=rig.control)
        periods = np.concatenate([np.diff(_commands(env, policy, seed)[0]) for seed in range(EPISODES)])
        figures = {
            "ratio": np.percentile(periods, 99) / PERIOD,
            "median_ms": 1000 * np.median(periods),
            "periods": len(periods),
            "trigger_hz": 1 / np.median(np.diff(polls)),
        }
        inline = DreamAvoidWrapper("small", checkpoint, trigger=trigger)
        figures["ratio_with_trigger_inline"] = np.percentile(np.diff(_commands(env, inline, 0)[0]), 99) / PERIOD
        figures |= _after_a_pause(env)
    with EmulatedEnv(replace(rig, control=replace(rig.control, decision_seconds=1))) as drilled:
        for name in DRILLS:
            figures[f"hold_ms_{name}"] = 1000 * max(seconds_to_hold(drilled, name) for _ in range(REPEATS))
    figures["dangerous_frames"] = sum(
        len(dangerous(arm.log)) for each in (env, drilled) for arm in each.world.arms.values()
    )
    return {name: float(value) for name, value in figures.items()}


def _after_a_pause(env: EmulatedEnv) -> dict[str, Any]:
    """A dream of 2 s whose chunk then starts 20° away, so that both the blend and the cap have work to do."""

    def dream(situation: Situation, candidates: np.ndarray) -> np.ndarray:
        time.sleep(PAUSE_SECONDS * (situation.step == 24))
        return np.zeros(len(candidates))

    def turn_wrist(seen: dict[str, Any]) -> np.ndarray:
        return np.tile(seen["state"] + np.radians(20) * np.eye(14)[12] * (policy.step == 24), (24, 1))

    policy = RealTimeWrapper(turn_wrist, method="consensus", selector=dream)
    times, commands = _commands(env, policy, 0)
    resumed = int(np.diff(times).argmax())
    return {
        "pause_seconds": np.diff(times)[resumed],
        "step_over_cap_after_pause": np.abs(np.diff(commands[resumed:], axis=0)).max()
        / MILLI
        / env.config.control.step_degrees,
        "shortest_period_after_pause": np.diff(times[resumed:]).min() / PERIOD,
    }


def _commands(env: EmulatedEnv, policy: DreamAvoidWrapper, seed: int) -> tuple[np.ndarray, np.ndarray]:
    """Return the times and joints of the right arm's commands in one episode."""
    attached = policy.attach(env)
    observation, _ = attached.reset(seed=seed)
    started = time.monotonic()
    for _ in range(STEPS):
        observation, _, terminated, _, _ = attached.step(policy(observation))
        if terminated:
            break
    time.sleep(PERIOD)
    times, commands = joint_commands(env.world.arms["right"].log)
    return times[times > started][: policy.step - terminated], commands[times > started][: policy.step - terminated]
