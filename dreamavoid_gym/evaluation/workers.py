"""Jobs spread over processes, with results that do not depend on how many there are."""

import multiprocessing
import os
import signal
import threading
from collections.abc import Callable, Generator, Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from contextlib import contextmanager
from typing import Any, TypeVar

import torch

from dreamavoid_gym.errors import DreamAvoidError

Job = TypeVar("Job")
Result = TypeVar("Result")

_JOBS_PER_AUTOMATIC_WORKER = 10  # Starting a process takes seconds.
_work: Callable[[Any], Any]


def run_jobs(
    work: Callable[[Job], Result], jobs: Sequence[Job], workers: int | None, light: bool
) -> Generator[Result, None, None]:
    """Yield `work(job)` in order. By default `light` work gets a process per core, and other work runs here."""
    if workers is not None and workers < 1:
        raise DreamAvoidError(f"--workers must be at least 1, not {workers}.")
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    automatic = min(cores, len(jobs) // _JOBS_PER_AUTOMATIC_WORKER) if light else 1
    count = min(workers or automatic, len(jobs))
    if count <= 1:
        with _torch_threads(1 if light else torch.get_num_threads()):
            yield from map(work, jobs)
        return
    threads = 1 if light else max(cores // count, 1)
    # Forking would share GL contexts and torch's thread pools.
    pool = ProcessPoolExecutor(count, multiprocessing.get_context("spawn"), _start_worker, (work, threads))
    try:
        yield from pool.map(_do, jobs)
    except BrokenProcessPool as error:
        raise DreamAvoidError(
            "A worker process died, from a crash or lack of memory. Finished episodes are kept: run the command again."
        ) from error
    finally:
        pool.shutdown(cancel_futures=True)


@contextmanager
def _torch_threads(count: int) -> Iterator[None]:
    before = torch.get_num_threads()
    torch.set_num_threads(count)
    try:
        yield
    finally:
        torch.set_num_threads(before)


def _start_worker(work: Callable[[Any], Any], threads: int) -> None:
    global _work
    _work = work
    torch.set_num_threads(threads)
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # The parent handles Ctrl-C.
    threading.Thread(target=_exit_with_parent, daemon=True).start()


def _exit_with_parent() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)


def _do(job: Any) -> Any:
    return _work(job)
