"""The user's clone of RoboTwin, and the settings that its evaluation script reads from it."""

import os
import subprocess
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from benchmarks.robotwin.tasks import PAPER_STEP_LIMITS
from dreamavoid_gym.errors import DreamAvoidError
from dreamavoid_gym.libraries import require

CHECKOUT_VARIABLE = "ROBOTWIN_CHECKOUT"
COMMIT = "5fafb0efb7bab9678796642b05a8939ca1068a47"
CLONE_COMMAND = f"git clone https://github.com/RoboTwin-Platform/RoboTwin && git -C RoboTwin checkout {COMMIT[:7]}"
CLONE_HINT = f"Run `{CLONE_COMMAND}`, and set {CHECKOUT_VARIABLE} to that folder."
ROBOT = "assets/embodiments/aloha-agilex"
SETTING, CAMERAS, STEP_LIMITS = (
    f"task_config/{name}.yml" for name in ("demo_clean", "_camera_config", "_eval_step_limit")
)
INSTRUCTIONS = "description/utils/generate_episode_instructions.py"
CAMERA = {"fovy": 37, "w": 320, "h": 240}


@dataclass(frozen=True)
class Checkout:
    root: Path

    @classmethod
    def find(cls) -> "Checkout":
        if not os.environ.get(CHECKOUT_VARIABLE):
            raise DreamAvoidError(f"RoboTwin runs from a clone of its repository. {CLONE_HINT}")
        root = Path(os.environ[CHECKOUT_VARIABLE]).expanduser().resolve()
        for name in ("envs/_base_task.py", SETTING, CAMERAS, STEP_LIMITS, INSTRUCTIONS):
            if not (root / name).is_file():
                raise DreamAvoidError(f"{root} is not the RoboTwin 2.0 that this runs: it lacks {name}. {CLONE_HINT}")
        return cls(root)

    def commit(self) -> str:
        if not (self.root / ".git").exists():
            return "not a git clone"
        return subprocess.run(
            ["git", "rev-parse", "HEAD"], cwd=self.root, capture_output=True, text=True
        ).stdout.strip()

    def read(self, name: str) -> Any:
        yaml = require("yaml", "pip install pyyaml")
        try:
            return yaml.safe_load((self.root / name).read_bytes())
        except (OSError, yaml.YAMLError) as error:
            raise DreamAvoidError(f"Cannot read {self.root / name}: {error}") from error

    def task_file(self, task: str) -> Path:
        return self.root / "envs" / f"{task}.py"

    def step_limit(self, task: str) -> int:
        """Refuse a task without one, to which RoboTwin would give 1,000 steps."""
        limits = {name: limit for name, limit in self.read(STEP_LIMITS).items() if self.task_file(name).is_file()}
        if task not in limits:
            raise DreamAvoidError(
                f"Unknown RoboTwin task {task!r}. Those with a file in envs/ and a line in {STEP_LIMITS} are: "
                f"{', '.join(limits)}."
            )
        if limits[task] != PAPER_STEP_LIMITS.get(task, limits[task]):
            raise self._edited(STEP_LIMITS, f"{task} gets {limits[task]} steps, not {PAPER_STEP_LIMITS[task]}")
        return limits[task]

    def clean_setting(self) -> dict[str, Any]:
        """Return demo_clean, unless it has been edited in a way that changes scores."""
        setting = self.read(SETTING)
        try:
            self._refuse_edits(setting, self.read(CAMERAS))
        except (AttributeError, KeyError, TypeError) as error:
            raise self._edited(f"{SETTING} {CAMERAS}", f"an entry is missing ({error})") from error
        return setting

    def _refuse_edits(self, setting: dict[str, Any], cameras: dict[str, Any]) -> None:
        if setting["embodiment"] != ["aloha-agilex"]:
            raise self._edited(SETTING, f"the robot is {setting['embodiment']}")
        for name, value in setting["domain_randomization"].items():
            if value and name != "clean_background_rate":
                raise self._edited(SETTING, f"{name} is {value}")
        for place in ("head", "wrist"):
            if not setting["camera"][f"collect_{place}_camera"]:
                raise self._edited(SETTING, f"the {place} camera is off")
            if (camera := cameras.get(setting["camera"][f"{place}_camera_type"])) != CAMERA:
                raise self._edited(f"{SETTING} {CAMERAS}", f"the {place} camera is {camera}, not {CAMERA}")

    def arguments(self, task: str) -> dict[str, Any]:
        """Return what RoboTwin's evaluation passes to `setup_demo`, less the seed, the viewer and the video."""
        robot = {"robot_file": f"./{ROBOT}/", "embodiment_config": self.read(f"{ROBOT}/config.yml")}
        arms = {f"{side}_{key}": value for side in ("left", "right") for key, value in robot.items()}
        fixed = {"dual_arm_embodied": True, "eval_mode": True, "is_test": True, "render_freq": 0, "save_data": False}
        return {**self.clean_setting(), **arms, **fixed, "task_name": task}

    def _edited(self, files: str, change: str) -> DreamAvoidError:
        return DreamAvoidError(
            f"This RoboTwin's settings are not the published ones, which changes scores: {change}. "
            f"Run: git -C {self.root} checkout {COMMIT[:7]} -- {files}"
        )
