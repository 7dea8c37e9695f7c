"""What RoboTwin's expert made of each scene seed, on disk and shared by every worker and run.

Its planner is not deterministic, so a seed is judged once, under a lock, and that verdict stands.
"""

import hashlib
import logging
import os
import shlex
import traceback
import uuid
from collections.abc import Callable
from contextlib import suppress
from dataclasses import asdict, dataclass, field
from pathlib import Path

from filelock import FileLock, Timeout

from benchmarks.robotwin.assets import object_files, robot_files
from benchmarks.robotwin.checkout import Checkout
from benchmarks.robotwin.checks import check_versions
from benchmarks.robotwin.planner import check_planner
from dreamavoid_gym.errors import DreamAvoidError
from dreamavoid_gym.files import read_json, write_json
from dreamavoid_gym.progress import beat

CACHE_VARIABLE = "ROBOTWIN_SEED_CACHE"
VERDICT_FORMAT = 1
WAIT_SECONDS = 1800

logger = logging.getLogger("dreamavoid")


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

    @property
    def name(self) -> str:
        """Differs between caches filled apart, whose verdicts may differ, so that no run mixes their scenes."""
        path = self.folder / "name.json"
        self.folder.mkdir(parents=True, exist_ok=True)
        with FileLock(self.folder / ".name.lock", timeout=WAIT_SECONDS):
            if not path.exists():
                write_json(path, {"name": f"{self.folder.name}-{uuid.uuid4().hex[:8]}"}, VERDICT_FORMAT)
        return read_json(path, VERDICT_FORMAT)["name"]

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
        beat(long_wait=True)  # One reset may judge hundreds of scenes.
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
                    f"RoboTwin's own script would: {shlex.join(['mv', str(draft), str(self._path(seed))])}"
                ) from error
            write_json(self._path(seed), asdict(verdict), VERDICT_FORMAT, indent=None)
            if verdict.rejection:
                logger.warning("RoboTwin's expert rules out scene seed %d: %s", seed, verdict.rejection)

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
