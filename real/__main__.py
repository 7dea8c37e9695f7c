"""`python -m real`."""

import sys
from collections import Counter
from contextlib import closing
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import tyro

from dreamavoid_gym.checkpoint import shipped_checkpoint
from dreamavoid_gym.cli.flags import RunFlags, folder_name
from dreamavoid_gym.cli.main import run_command
from dreamavoid_gym.envs import BUILTIN_TASKS
from dreamavoid_gym.errors import DreamAvoidError
from dreamavoid_gym.evaluation.folders import folder_for
from dreamavoid_gym.evaluation.setup import Setup, Task
from dreamavoid_gym.methods import check_name
from dreamavoid_gym.policies.loading import SMALL
from dreamavoid_gym.seeds import evaluation_seeds
from real import EMULATED, HARDWARE
from real.bench import Bench
from real.config_file import EXAMPLE
from real.inspection import inspect_rig
from real.signals import ending_as_ctrl_c
from real.voids import VOIDS_FILE, voided


@dataclass(kw_only=True)
class Real(RunFlags):
    """Run blind, interleaved trials on PiperX arms. This has never met hardware: read docs/real.md first."""

    config: Path | None = None
    """The rig's TOML file."""
    task: str = "charger"
    """cup, charger, cap or screw; or any name, with --instruction."""
    instruction: str | None = None
    """What the policy is told, in place of the task's preset."""
    emulate: tyro.conf.FlagCreatePairsOff[bool] = False
    """Rehearse on emulated arms over a virtual CAN bus. No device is opened."""
    by_hand: tyro.conf.FlagCreatePairsOff[bool] = False
    """With --emulate, answer the operator's prompts yourself."""
    check: tyro.conf.FlagCreatePairsOff[bool] = False
    """Print what the arms report and save a frame from each camera. Nothing is sent."""
    episodes: int = 40
    """Trials for each method."""
    record_every: int = 6
    """Keep the cameras' frames at every decision, and every this many steps."""
    workers: int | None = None
    """A rig is one worker, whatever this says."""
    ray: tyro.conf.Suppress[str | None] = None
    hang_seconds: tyro.conf.Suppress[float] = 0

    @cached_property
    def pool(self) -> Bench:
        return Bench(self.record_every)

    def method_names(self) -> list[str]:
        names = super().method_names()
        if "oracle" in names and "oracle" in self.methods:
            raise DreamAvoidError("The oracle tries each candidate and rewinds, which a robot cannot do.")
        return [name for name in names if name != "oracle"]

    def run(self) -> None:
        task, home = self._task(), self.default_home("emulated" if self.emulate else "real")
        if self.check:
            with task.make() as env:
                return inspect_rig(env.unwrapped, self.out or Path("runs", "rig-check"))
        self.method_names(), evaluation_seeds(self.seed, self.episodes)  # Refuse a typo before opening the rig.
        if self.record_every < 1:
            raise DreamAvoidError(f"--record-every must be at least 1, not {self.record_every}.")
        setup, first = Setup(task, self.policy, self._checkpoint()), home / folder_name(task.name) / f"seed-{self.seed}"
        with ending_as_ctrl_c(), closing(self.pool):
            self.out = self.pool.out = self.out or folder_for(first, [setup], self.seed, self.pool)
            self.run_and_report([setup], home)
        if voids := Counter(trial["method"] for trial in voided(self.out)):
            counts = ", ".join(f"{count} of {method}" for method, count in voids.items())
            print(f"Trials voided and redone: {counts}. The reasons are in {self.out / VOIDS_FILE}.", file=sys.stderr)

    def _task(self) -> Task:
        if not (self.config or self.emulate):
            raise DreamAvoidError(f"Give --config with your copy of {EXAMPLE}, or rehearse with --emulate.")
        options: dict[str, Any] = {"task": self.task, "instruction": self.instruction}
        options |= {"config": str(self.config)} if self.config else {}
        if self.emulate:
            check_name("task to emulate", self.task, BUILTIN_TASKS)
            return Task(self.task, f"real:{EMULATED}", options | {"by_hand": self.by_hand})
        return Task(self.task, f"real:{HARDWARE}", options)

    def _checkpoint(self) -> Path | None:
        if self.checkpoint or self.policy != SMALL:
            return self.checkpoint
        if not self.emulate:
            raise DreamAvoidError("The shipped small policy has seen only the simulator. Give your own --policy.")
        return shipped_checkpoint(BUILTIN_TASKS[self.task])


if __name__ == "__main__":
    run_command(Real, prog="python -m real")
