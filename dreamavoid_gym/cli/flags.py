"""The flags of every command that runs test episodes."""

import sys
import time
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from dreamavoid_gym.methods import METHODS, check_name

if TYPE_CHECKING:
    from dreamavoid_gym.evaluation.setup import Setup


@dataclass(kw_only=True)
class RunFlags:
    episodes: int = 100
    """Episodes for each task and method."""
    policy: str = "small"
    """small, lerobot:REPO_OR_DIR, openpi:CONFIG:DIR, groot:REPO_OR_DIR, ws://HOST:PORT, tcp://HOST:PORT or
    python:MODULE.ATTRIBUTE."""
    checkpoint: Path | None = None
    """A checkpoint folder. The built-in tasks come with one for the small policy."""
    methods: str = "base,dreamavoid"
    """Names joined by commas, or all."""
    seed: int = 0
    """The first test seed."""
    workers: int | None = None
    """Processes. By default one per core for the small policy, and one for any other."""
    out: Path | None = None
    """The run folder; by default under runs/. Running again with the same one resumes."""

    def method_names(self) -> list[str]:
        names = METHODS if self.methods == "all" else [name.strip() for name in self.methods.split(",")]
        return [check_name("method", name, METHODS) for name in dict.fromkeys(names)]

    def default_home(self, name: str) -> Path:
        """Return where work goes without --out. Code can change under one name, so its results are never reused."""
        stamp = "" if self.policy == "small" else time.strftime("-%Y%m%d-%H%M%S")
        return Path("runs", folder_name(name), folder_name(self.policy)[-100:] + stamp)

    def run_and_report(self, setups: "list[Setup]", home: Path) -> None:
        from dreamavoid_gym.evaluation.runner import evaluate
        from dreamavoid_gym.reporting.summary import format_report, summarise_results
        from dreamavoid_gym.seeds import evaluation_seeds

        seeds, out = evaluation_seeds(self.seed, self.episodes), self.out or home / f"seed-{self.seed}"
        print(f"Saving episodes in {out}", file=sys.stderr)
        print(format_report(summarise_results(evaluate(setups, self.method_names(), seeds, out, self.workers))))
        print(f"\nResults: {out}")


def folder_name(text: str) -> str:
    return "".join(letter if letter.isalnum() or letter in "-_" else "-" for letter in text)
