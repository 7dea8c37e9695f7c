"""The paper's published counts, and which of a run's tasks they may stand beside."""

import csv
from collections import Counter
from collections.abc import Collection, Mapping
from functools import cache
from pathlib import Path
from typing import Any

from dreamavoid_gym.reporting.tally import Tally, Task

CREDIT = "DreamAvoid, arXiv 2605.11750, Tables 9 to 11"
METHODS = ("base", "gpc-rank", "da-vanilla", "da-abl")
_SETTINGS = {
    "libero": "π0.5 on LIBERO, 200 episodes a suite",
    "bridge": "GR00T-N1.6 on SimplerEnv Bridge, 200 episodes a task",
    "fractal": "GR00T-N1.6 on SimplerEnv Fractal, 200 episodes a task",
    "robotwin": "π0.5 on RoboTwin 2.0 (demo_clean), 100 episodes a task",
}
_PROTOCOL = {"max_steps": 300, "raster": False, "fast_images": False}  # Env options that make it another test.
_TASKS_PER_LIBERO_SUITE = 10

Counts = Mapping[str, Tally]  # By method.


class Paper:
    """`setups` holds what run.json says of each task; a trials file has none, and names its benchmarks instead."""

    def __init__(self, tasks: Collection[Task], setups: Mapping[str, Mapping[str, Any]]) -> None:
        self._keys: dict[Task, tuple[str, str]] = {}
        self._remarks: dict[str, None] = {}
        for task in tasks:
            self._place(task, setups.get(task.name, {}))
        shown = {key[0] for key in self._keys.values() if key in _published()}
        for (_, suite), ran in self._libero_suites(tasks).items():
            if ran == _TASKS_PER_LIBERO_SUITE:
                shown.add("libero")
            else:
                self._remarks[f"The paper gives only whole LIBERO suites; {suite} has {ran} of 10 tasks here."] = None
        self.settings = [setting for benchmark, setting in _SETTINGS.items() if benchmark in shown]
        self.remarks = list(self._remarks)

    def counts(self, tasks: Collection[Task]) -> list[Counts]:
        """Return the paper's rows that cover exactly these tasks, or none."""
        suites = self._libero_suites(tasks)
        keys = [self._keys.get(task) for task in tasks if self._suite(task) is None]
        whole = all(ran == _TASKS_PER_LIBERO_SUITE for ran in suites.values())
        rows = [_published().get(key) if key else None for key in (*keys, *suites)]
        return list(filter(None, rows)) if whole and all(rows) else []

    def _place(self, task: Task, setup: Mapping[str, Any]) -> None:
        env, options = str(setup.get("env", "")), setup.get("options") or {}
        benchmark = env.partition(":")[0].removeprefix("benchmarks.") if env.startswith("benchmarks.") else None
        benchmark, name = benchmark or (task.benchmark or "").casefold(), task.name
        if benchmark == "simplerenv":
            benchmark, _, name = name.partition("/")
        if env.startswith("DreamAvoid/"):
            self._remarks["The built-in tasks are simulated, so the paper's real-robot figures do not compare."] = None
        elif benchmark in _SETTINGS:
            changed = [f"{key}={options[key]}" for key, own in _PROTOCOL.items() if options.get(key, own) != own]
            simulator = setup.get("simulator") or {}
            changed += [f"stand-in {part}" for part, text in simulator.items() if "stand-in" in str(text).casefold()]
            if changed:
                self._remarks[f"The paper's figures do not compare with tasks run with {', '.join(changed)}."] = None
            else:
                self._keys[task] = benchmark, name

    def _libero_suites(self, tasks: Collection[Task]) -> Counter[tuple[str, str]]:
        return Counter(filter(None, map(self._suite, tasks)))

    def _suite(self, task: Task) -> tuple[str, str] | None:
        benchmark, name = self._keys.get(task, ("", ""))
        suite, slash, _ = name.partition("/")
        return (benchmark, suite) if benchmark == "libero" and slash and (benchmark, suite) in _published() else None


@cache
def _published() -> dict[tuple[str, str], Counts]:
    lines = Path(__file__).with_name("paper.csv").read_text("utf-8").splitlines()
    return {
        (row["benchmark"], row["task"]): {
            name: Tally(int(row[name]), int(row["trials"])) for name in METHODS if row[name]
        }
        for row in csv.DictReader(line for line in lines if not line.startswith("#"))
    }
