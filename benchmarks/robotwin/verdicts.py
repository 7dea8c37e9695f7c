"""What RoboTwin's expert made of each scene seed, on disk and shared by every worker and run.

Its planner is not deterministic, so a seed is judged once, under a lock, and that verdict stands.
"""

import hashlib
import os
import traceback
from collections.abc import Callable
from contextlib import suppress
from dataclasses import asdict, dataclass, field
from pathlib import Path

from filelock import FileLock, Timeout

from benchmarks.robotwin.assets import object_files, robot_files
from benchmarks.robotwin.checkout import Checkout
from benchmarks.robotwin.checks import check_planner, check_versions
from dreamavoid_gym.errors import DreamAvoidError
from dreamavoid_gym.files import read_json, write_json

CACHE_VARIABLE = "ROBOTWIN_SEED_CACHE"
VERDICT_FORMAT = 1
WAIT_SECONDS = 1800


@dataclass(frozen=True)
class Verdict:
    rejection: str | None = None  # Why the seed does not count.
    words: dict[str, str] = field(default_factory=dict)  # For the instruction's placeholders.
    leftovers: dict[str, str | float] = field(default_factory=dict)  # What the expert's run leaves for `check_success`.
    waypoints: list[list[float]] = field(default_factory=list)  # The expert's commands.


class Verdicts:
    def __init__(self, folder: Path, judge: Callable[[int], Verdict]) -> None:
        self.folder, self._judge = folder, judge
        self._valid: dict[int, bool] = {}

    def is_valid(self, seed: int) -> bool | None:
        """Return None for a seed that nobody has judged yet."""
        if seed not in self._valid and self._path(seed).exists():
            self._valid[seed] = self.read(seed).rejection is None
        return self._valid.get(seed)

    def read(self, seed: int) -> Verdict:
        return Verdict(**read_json(self._path(seed), VERDICT_FORMAT))

    def settle(self, seeds: list[int]) -> None:
        """Judge the seeds that nobody else is judging, then wait for the others."""
        self.folder.mkdir(parents=True, exist_ok=True)
        for seed in seeds:
            with suppress(Timeout):
                self._settle(seed, patience=0)
        try:
            for seed in seeds:
                self._settle(seed, WAIT_SECONDS)
        except Timeout as error:
            raise DreamAvoidError(f"Another process has held {error.lock_file} for {WAIT_SECONDS} s. End it.") from None

    def _settle(self, seed: int, patience: float) -> None:
        with FileLock(self.folder / f".{seed}.lock", timeout=patience):
            if self._path(seed).exists():
                return
            try:
                verdict = self._judge(seed)
            except DreamAvoidError:
                raise
            except Exception as error:
                cause, draft = traceback.format_exc(), self.folder / f"{seed}.crashed"
                write_json(draft, asdict(Verdict(cause)), VERDICT_FORMAT)
                raise DreamAvoidError(
                    f"{cause}RoboTwin's expert crashed on scene seed {seed}. Skipping it could change which scenes are "
                    "tested, so fix the cause and run again. If the fault is this scene's alone, skip it, as "
                    f"RoboTwin's own script would: mv {draft} {self._path(seed)}"
                ) from error
            write_json(self._path(seed), asdict(verdict), VERDICT_FORMAT, indent=None)

    def _path(self, seed: int) -> Path:
        return self.folder / f"{seed}.json"


def cache_folder(checkout: Checkout, task: str) -> Path:
    """Name the folder after all that decides a verdict, so that other code, assets or planners never share one."""
    envs = checkout.root / "envs"
    code = [checkout.task_file(task), *envs.glob("_*.py"), *envs.glob("robot/*.py"), *envs.glob("utils/*.py")]
    digest = hashlib.sha256(f"{check_versions()} {check_planner()}".encode())
    for path in (*sorted(code), *robot_files(checkout), *object_files(checkout, task)):
        is_text = path.suffix in (".py", ".yml", ".urdf", ".json")
        digest.update(path.read_bytes() if is_text else f"{path.name} {path.stat().st_size}".encode())
    home = Path(os.environ.get(CACHE_VARIABLE) or "~/.cache/dreamavoid/robotwin").expanduser().resolve()
    return home / f"{task}-{digest.hexdigest()[:12]}"
