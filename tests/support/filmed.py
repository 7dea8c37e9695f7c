"""Environments that can be drawn, and a run of them in which two methods disagree, for the report's tests."""

import os
import signal
import time
from pathlib import Path

import gymnasium as gym
import numpy as np
import toys

from dreamavoid_gym.evaluation.actions import save_actions
from dreamavoid_gym.evaluation.record import write_record
from dreamavoid_gym.evaluation.results import SETTINGS_FILE, EpisodeResult, save_result
from dreamavoid_gym.evaluation.setup import Setup, Task
from dreamavoid_gym.reporting.report import Report

STEPS = 20
DECISION = {"step": 5, "trigger": [0.9], "intervened": True, "scores": [0.1, None, 0.8], "chosen": 2, "fallback": None}


class Drawn(toys.Landing):
    metadata = {"render_modes": ["rgb_array"], "simulated": True}  # noqa: RUF012

    def __init__(self, render_mode=None, fault=None):
        super().__init__()
        self.render_mode, self.fault = render_mode, fault

    def step(self, action):
        if self.fault == "hangs":
            time.sleep(60)
        return super().step(-action if self.fault == "drifts" else action)

    def render(self):
        if self.fault == "raises":
            raise RuntimeError("no <b>display</b>")
        if self.fault == "dies":
            os.kill(os.getpid(), signal.SIGKILL)
        return self._observation()["pixels"]["top"]


class Robot(Drawn):
    metadata = {"render_modes": ["rgb_array"]}  # noqa: RUF012

    def __init__(self, moved, render_mode=None):
        Path(moved).touch()
        super().__init__(render_mode)


gym.register("Drawn-v0", Drawn)
gym.register("Robot-v0", Robot)


def take(method, seed, success, task="landing"):
    """An episode and actions that really end that way."""
    env = Drawn()
    env.reset(seed=seed)
    actions = np.tile([(env.pad + (not success)) / (0.1 * STEPS), 0.0], (STEPS, 1))
    own = {} if method == "base" else {"interventions": 1, "proposer": "sde", "decisions": [DECISION]}
    return EpisodeResult(task, method, seed, success, steps=STEPS, **own), actions


def write_run(run, outcomes, task="landing", env="filmed:Drawn-v0", **options):
    """`outcomes` has a string of 1 and 0 for each method, a character for each seed."""
    setup = Setup(Task(task, env, options), "python:toys.still_pilot", None)
    simulator = {"renderer": "numpy", "success": "the dot lands on the pad"}
    record = {"seed": 0, f"task {task}": setup.names | {"simulator": simulator}, "software": [{"torch": "2.4.1"}]}
    write_record(run / SETTINGS_FILE, record)
    for method, marks in outcomes.items():
        for seed, mark in enumerate(marks):
            result, actions = take(method, seed, mark == "1", task)
            save_result(run, result)
            save_actions(run, result, actions)
    return [setup]


def report_run(run, setups, run_seconds):
    return Report(run).write_with_films(setups, run_seconds)
