"""The time and peak memory of whole programs, start-up included."""

import subprocess
import sys
import time
from pathlib import Path

DREAMAVOID = "from dreamavoid_gym.cli.main import main; main()"
# The kernel's other figure, ru_maxrss, starts from the parent's.
_PRINT_PEAK = "print(open('/proc/self/status').read().partition('VmHWM:')[2].split()[0])"


def seconds_and_megabytes(code: str, *arguments: str | Path) -> tuple[float, float]:
    started = time.perf_counter()
    printed = subprocess.check_output([sys.executable, "-c", f"{code}\n{_PRINT_PEAK}", *arguments])
    return time.perf_counter() - started, int(printed.split()[-1]) * 1024 / 1e6
