"""A simulator that goes wrong as environment variables say, and policies that change behind their names."""

import ctypes
import os
import signal
import subprocess
import time
from pathlib import Path

import gymnasium as gym
import numpy as np
import toys

UNLUCKY = "mishaps:Unlucky-v0"
PILOT = "python:mishaps.Pilot"
UNSEEDED = "python:mishaps.unseeded_pilot"


def note(event):
    if log := os.environ.get("MISHAP_LOG"):
        with Path(log).open("a") as file:
            print(event, file=file)


class Unlucky(toys.Landing):
    def reset(self, *, seed=None, options=None):
        self.episode_seed = seed
        if self._is_named("SLOW"):
            time.sleep(1)
        observation, info = super().reset(seed=seed)
        note(f"reset {seed} {self.pad}")
        return observation, info

    def step(self, action):
        if self._is_named("SEGFAULTS"):
            os.kill(os.getpid(), signal.SIGSEGV)
        if self._is_named("HANGS"):
            subprocess.Popen(["sleep", "100"])
            note("hanging")
            ctypes.PyDLL(None).sleep(100)  # In C, holding the interpreter's lock.
        if self._is_named("SLOW"):
            time.sleep(0.04)
        return super().step(action)

    def save_state(self):
        return self.dot.copy()

    def restore_state(self, saved):
        self.dot = saved.copy()

    def describe(self):
        return {"renderer": os.environ.get("RENDERER", "numpy"), "success": "over the pad"}

    def _is_named(self, variable):
        return str(self.episode_seed) in os.environ.get(variable, "").split()


gym.register("Unlucky-v0", Unlucky)
gym.register("Brief-v0", Unlucky, max_episode_steps=7)


class Pilot:
    def __init__(self):
        note("load")

    def __call__(self, observation):
        return toys.shaky_pilot(observation) + float(os.environ.get("BIAS", 0))


_own_noise = np.random.default_rng(0)


def unseeded_pilot(observation):
    """Like another library's server, it ignores our seeds."""
    return _own_noise.normal(float(os.environ.get("BIAS", 0)), 0.1, (toys.HORIZON, 2))
