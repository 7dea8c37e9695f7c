"""How long a user waits before any work begins, against the libraries that cannot be done without."""

import subprocess
import sys

from benchmarks.speed.commands import DREAMAVOID
from benchmarks.stopwatch import median_ms

REPEATS = 5
PROGRAMS = {
    "gymnasium": ["import gymnasium"],  # Importing the package must register its tasks there.
    "import": ["import dreamavoid_gym"],
    "help": [DREAMAVOID, "--help"],
    "train_help": [DREAMAVOID, "train", "--help"],
    "torch": ["import gymnasium, torch"],
    "wrapper_import": ["from dreamavoid_gym import DreamAvoidWrapper"],
}


def measure() -> dict[str, float]:
    """The ratio is `dreamavoid --help` over importing Gymnasium."""
    sides = [
        lambda _, words=words: subprocess.check_output([sys.executable, "-c", *words]) for words in PROGRAMS.values()
    ]
    times = dict(zip(PROGRAMS, median_ms(range(REPEATS), *sides), strict=True))
    ratios = {"ratio": times["help"] / times["gymnasium"], "over_torch": times["wrapper_import"] / times["torch"]}
    return ratios | {f"{name}_ms": value for name, value in times.items()}
