"""`dreamavoid report` and a resumed `dreamavoid eval` on large runs, over programs that only parse the same files."""

import json
import tempfile
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path

from benchmarks.speed.commands import DREAMAVOID, seconds_and_megabytes
from dreamavoid_gym import BUILTIN_TASKS, shipped_checkpoint
from dreamavoid_gym.evaluation.results import result_path
from dreamavoid_gym.evaluation.runner import complete_run
from dreamavoid_gym.evaluation.setup import Setup, Task

USUAL, TENFOLD = 10_000, 100_000
PLAYED_SEEDS = 20
METHODS = ("base", "dreamavoid")
ENV = BUILTIN_TASKS["charger"]
PARSE_RUN = """import glob, json, sys
for name in glob.iglob(sys.argv[1] + "/episodes/*/*/*.json"):
    with open(name, "rb") as file:
        json.loads(file.read())"""
PARSE_TRIALS = "import csv, sys\nfor row in csv.DictReader(open(sys.argv[1])): pass"


def measure() -> dict[str, float]:
    """`ratio` is the command's time on a folder of 100,000 episodes, the page included, over that of parsing them."""
    figures: dict[str, float] = {}
    with tempfile.TemporaryDirectory() as scratch:
        run, trials, out = (Path(scratch, name) for name in ("run", "trials.csv", "out"))
        _write_trials(trials, 8)
        figures["tiny_seconds"], figures["tiny_mb"] = seconds_and_megabytes(DREAMAVOID, "report", trials)
        for episodes in _growing(run):
            _write_trials(trials, episodes)
            for kind, source, parse in (("run", run, PARSE_RUN), ("trials", trials, PARSE_TRIALS)):
                figures |= _against(f"{kind}_{episodes}", parse, source, "report", source, "--out", out)
                figures[f"{kind}_{episodes}_page_kb"] = (out / "report.html").stat().st_size / 1000
    return {"ratio": figures[f"run_{TENFOLD}_ratio"], **figures}


def resume() -> dict[str, float]:
    """`eval` on a run that is finished already. It loads the simulator and the models, checks all, and reports."""
    figures: dict[str, float] = {}
    with tempfile.TemporaryDirectory() as scratch:
        run = Path(scratch)
        for episodes in _growing(run):
            flags = "--env", ENV, "--episodes", str(episodes // len(METHODS)), "--out", scratch
            figures |= _against(f"run_{episodes}", PARSE_RUN, run, "eval", *flags)
    return {"ratio": figures[f"run_{TENFOLD}_ratio"], **figures}


def _against(name: str, parse: str, source: Path, *command: str | Path) -> dict[str, float]:
    (floor, _), (seconds, megabytes) = seconds_and_megabytes(parse, source), seconds_and_megabytes(DREAMAVOID, *command)
    return {f"{name}_ratio": seconds / floor, f"{name}_seconds": seconds, f"{name}_mb": megabytes}


def _growing(run: Path) -> Iterator[int]:
    """Play a few seeds of the plug task, then copy their results to further seeds, and yield each size reached."""
    with closing(Setup(Task(ENV, ENV), "small", shipped_checkpoint(ENV))) as setup:
        played = [json.loads(path.read_bytes()) for path in complete_run([setup], METHODS, range(PLAYED_SEEDS), run, 1)]
    for path in [path for path in run.glob("episodes/*/*/*") if path.suffix != ".json"]:
        path.unlink()  # With no actions kept, nothing is filmed. A real run does that once, when it finishes.
    parts = [json.dumps(result).partition(f'"seed": {result["seed"]}') for result in played]
    for first, episodes in ((len(played), USUAL), (USUAL, TENFOLD)):
        for index in range(first, episodes):
            (seed, method), (head, _, tail) = divmod(index, len(METHODS)), parts[index % len(played)]
            result_path(run, ENV, METHODS[method], seed).write_text(f'{head}"seed": {seed}{tail}')
        yield episodes


def _write_trials(path: Path, episodes: int) -> None:
    rows = (f"task-{row // 2 % 40},{METHODS[row % 2]},{row // 80},{int(row % 7 < 4)}\n" for row in range(episodes))
    path.write_text("task,method,seed,success\n" + "".join(rows))
