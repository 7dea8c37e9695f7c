"""The real command in a process of its own, to be killed, and the comparison of what two runs left."""

import os
import random
import signal
import subprocess
import sys
import time
import uuid
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path

from dreamavoid_gym.evaluation.results import load_results

MARK = "DREAMAVOID_TEST_MARK"
PLUG = ["--tasks=charger", "--methods=base,dreamavoid"]
STEPS = [f"--{name}-steps=5" for name in ("encoder", "trigger", "evaluator", "perception")]
TINY_RECIPE = ["--demonstrations=4", "--rollouts=20", "--explorations=20", "--validations=2", *STEPS]
TINY_RECIPE += ["--verdicts=2", "--rounds=1"]


def wait_for(condition, seconds=90):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.005)


def marked(mark):
    """Return the command lines of the living processes that inherited `mark`."""
    found = []
    for process in Path("/proc").glob("[0-9]*"):
        with suppress(OSError):
            if f"{MARK}={mark}".encode() in (process / "environ").read_bytes():
                found.append((process / "cmdline").read_text())
    return found


@contextmanager
def started(module, arguments, **variables):
    """Yield the running command. Once it has ended, nothing that it started may remain."""
    mark = uuid.uuid4().hex
    environment = os.environ | variables | {MARK: mark, "PYTHONPATH": str(Path(__file__).parent)}
    launch = ["-c", "from dreamavoid_gym.cli.main import main; main()"] if module is None else ["-m", module]
    with subprocess.Popen(
        [sys.executable, *launch, *arguments],
        env=environment,
        start_new_session=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),  # A background shell ignores it.
    ) as process:
        try:
            yield process
            process.wait(60)
        finally:
            process.kill()
    wait_for(lambda: not marked(mark), 30)


def kill_at_random(module, arguments, out, pattern, signals, most_files, seed):
    """Run the command once for each signal, sending it at a random moment after some new files have appeared."""
    rng = random.Random(seed)
    for number in signals:
        kept = {path: path.stat().st_mtime_ns for path in out.glob(pattern)}
        wanted = len(kept) + rng.randint(1, most_files)
        with started(module, arguments) as process:
            wait_for(lambda wanted=wanted: process.poll() is not None or len(list(out.glob(pattern))) >= wanted)
            time.sleep(rng.uniform(0, 0.03))
            (os.killpg if number == signal.SIGINT else os.kill)(process.pid, number)  # Ctrl-C goes to the group.
        assert process.returncode == (130 if number == signal.SIGINT else -number)
        assert {path: path.stat().st_mtime_ns for path in kept} == kept


def timeless(results):
    return [
        replace(result, intervention_seconds=0, decisions=[each | {"seconds": 0} for each in result.decisions])
        for result in results
    ]


def run_content(run):
    assert not list(run.rglob("*.draft"))
    return timeless(load_results(run)), (run / "run.json").read_text()


def training_content(folder):
    assert not list(folder.rglob("*.draft"))
    paths = [*folder.glob("*/*.npz"), *folder.glob("checkpoint/*")]
    return {path.relative_to(folder): path.read_bytes() for path in paths}
