"""One worker process, watched from outside: its crash or hang costs one job, and it never outlives its parent."""

import faulthandler
import multiprocessing
import os
import pickle
import pkgutil
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Callable
from contextlib import closing, suppress
from dataclasses import dataclass
from multiprocessing.connection import Connection
from typing import Any

from dreamavoid_gym import progress

LONG_WAIT_FACTOR = 4  # Loading and resets get this many times a step's allowance,
_LEAST_LONG_WAIT = 120  # and at least these seconds, as importing torch on a cold disk is slow however fast a step is.
_POLL_SECONDS = 0.1
_CLOSING_SECONDS = 5
_STEP, _LONG_WAIT = b"step", b"long wait"
_UNGUARDED = ' Each worker imports your script, so a script must start its run under `if __name__ == "__main__":`.'
_STATION = "dreamavoid_gym.evaluation.station"  # By name, as a Ray actor that only watches needs no torch.


@dataclass(frozen=True)
class Lost:
    """What a job gives if its process died or hung."""

    reason: str


class WorkerProcess:
    """Starts at the first request, and again after a loss. Requests and replies are those of `Station.answer`."""

    def __init__(self, hang_seconds: float) -> None:
        self._hang_seconds, self._busy, self._stopped = hang_seconds, threading.Lock(), False
        self._process: Any = None

    def when_ready(self, callback: Callable[[], None]) -> None:
        callback()

    def locate(self, setup: Any) -> Any:
        return setup

    def ask(self, request: bytes) -> bytes:
        with self._busy:
            if self._stopped:
                return pickle.dumps(Lost("The run was stopped."))
            if not (self._process and self._process.is_alive()):
                self._end()
                self._start()
            try:
                self._connection.send_bytes(request)
                return self._reply()
            except TimeoutError as error:
                self._end()
                return pickle.dumps(Lost(str(error)))
            except (EOFError, OSError):
                code = self._end(patience=1)
                cause = signal.strsignal(-code) if code < 0 else f"exit status {code}"
                hint = _UNGUARDED if code == 1 else ""
                return pickle.dumps(Lost(f"The worker process died ({cause}), from a crash or lack of memory.{hint}"))

    def stop(self) -> None:
        """Abandon the job in hand, or else let the simulator close. Any thread may call this."""
        self._stopped = True
        with self._busy:
            self._end(_CLOSING_SECONDS)

    def _start(self) -> None:
        # A plain fork would share GL contexts and thread pools. The fork server has only imported torch, once for all.
        context: Any = multiprocessing.get_context("forkserver" if sys.platform == "linux" else "spawn")
        context.set_forkserver_preload([_STATION])
        self._connection, far_end = context.Pipe()
        with far_end:
            arguments = far_end, dict(os.environ), self._hang_seconds / 20
            process = context.Process(target=_serve, args=arguments, daemon=True)
            process.start()
        self._process = process

    def _reply(self) -> bytes:
        message = _LONG_WAIT
        while message in (_STEP, _LONG_WAIT):
            long_wait = max(self._hang_seconds * LONG_WAIT_FACTOR, _LEAST_LONG_WAIT)
            allowed = self._hang_seconds if message == _STEP else long_wait
            silence = 0.0  # Counted and not read off a clock, so that a suspended run is not taken for a hung one.
            while not (self._connection.poll(_POLL_SECONDS) or self._stopped) and silence <= allowed:
                silence += _POLL_SECONDS
                if not self._process.is_alive():  # A simulator's own child may hold the pipe open.
                    raise EOFError
            if self._stopped or not self._connection.poll():
                raise TimeoutError(
                    f"The simulator or policy hung: no progress in {allowed:g} s. "
                    "If it is only slow, raise --hang-seconds."
                )
            message = self._connection.recv_bytes()
        return message

    def _end(self, patience: float = 0) -> int:
        if self._process is None:
            return 0
        process, self._process = self._process, None
        self._connection.close()
        process.join(patience)
        if process.is_alive():
            process.kill()
        process.join()
        with closing(process):  # That cuts the lifeline.
            return process.exitcode


def _serve(connection: Connection, environment: dict[str, str], beat_seconds: float) -> None:
    os.setsid()  # Ctrl-C is for the parent.
    # When the parent's end of this lifeline closes, the shell kills this process and all that it started.
    # A thread could not, while a simulator hangs in C with the interpreter's lock.
    parent: Any = multiprocessing.parent_process()
    subprocess.Popen(["/bin/sh", "-c", "read line; kill -9 0"], stdin=parent.sentinel)
    multiprocessing.current_process().daemon = False  # A simulator may start processes of its own.
    os.environ.clear()
    os.environ.update(environment)
    faulthandler.enable()
    last_step = -float("inf")

    def report(long_wait: bool) -> None:
        nonlocal last_step
        if long_wait or time.monotonic() - last_step > beat_seconds:
            connection.send_bytes(_LONG_WAIT if long_wait else _STEP)
            last_step = -float("inf") if long_wait else time.monotonic()

    progress.listener = report
    with closing(pkgutil.resolve_name(f"{_STATION}:Station")()) as station, suppress(EOFError, ConnectionError):
        while True:
            request, last_step = connection.recv_bytes(), -float("inf")
            connection.send_bytes(station.answer(request))
