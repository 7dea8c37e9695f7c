"""Jobs spread over processes or a Ray cluster, with results that depend on neither."""

import os
import pickle
import queue
from collections.abc import Callable, Generator, Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from contextlib import closing, contextmanager
from functools import cached_property, partial
from itertools import islice
from typing import Any, TypeVar

import torch

from dreamavoid_gym.errors import DreamAvoidError
from dreamavoid_gym.evaluation.cluster import Cluster
from dreamavoid_gym.evaluation.process import Lost, WorkerProcess
from dreamavoid_gym.evaluation.setup import Setup
from dreamavoid_gym.evaluation.station import Station
from dreamavoid_gym.transport import SERVERS

Job = TypeVar("Job")
Result = TypeVar("Result")

_JOBS_PER_AUTOMATIC_WORKER = 10  # Starting a simulator takes a while.


class Workers:
    """Workers start when first needed and stay until `close`, so one load of a policy serves all tasks and stages.

    With no `hang_seconds`, a lone worker is this process, and nothing guards against its crash or hang.
    """

    def __init__(self, count: int | None = None, ray: str | None = None, hang_seconds: float | None = None) -> None:
        if count is not None and count < 1:
            raise DreamAvoidError(f"--workers must be at least 1, not {count}.")
        if hang_seconds is not None and not hang_seconds > 0:
            raise DreamAvoidError(f"--hang-seconds must be positive, not {hang_seconds}.")
        self._count, self._ray, self._hang_seconds = count, ray, hang_seconds
        self._started: list[Any] = []
        self._here = Station()
        self.findings: dict[Any, Any] = {}  # What these workers were asked once and need not be asked again.

    def run(
        self, work: Callable[[Setup, Job], Result], setup: Setup, jobs: Sequence[Job]
    ) -> Generator[tuple[Job, Result | Lost], None, None]:
        """Yield each job with `work(setup, job)` as it ends. Workers write nothing: they may have another disk."""
        # Sums round differently with other thread counts, so this must not follow the number of workers.
        threads = 1 if setup.is_light or setup.policy_spec.startswith(SERVERS) else torch.get_num_threads()
        count = min(self._wanted(setup, len(jobs)), len(jobs))
        if max(count, self._count or 1) == 1 and not (self._started or self._ray or self._hang_seconds):
            yield from ((job, self._here.run(work, setup, job, threads)) for job in jobs)
        elif jobs:
            self._here.close()
            yield from self._spread(work, setup, jobs, threads, count)

    def once(self, work: Callable[[Setup, Job], Result], setup: Setup, job: Job) -> Result | Lost:
        [(_, result)] = self.run(work, setup, [job])
        return result

    def require(self, work: Callable[[Setup, Job], Result], setup: Setup, job: Job) -> Result:
        """Return the result of a job that the run cannot do without."""
        result = self.once(work, setup, job)
        if isinstance(result, Lost):
            raise DreamAvoidError(f"Cannot set up {setup.task.name}. {result.reason}")
        return result

    def close(self) -> None:
        self._here.close()
        self._stop()
        self.findings.clear()
        if "_cluster" in vars(self):
            vars(self).pop("_cluster").close()

    def _stop(self) -> None:
        started, self._started = self._started, []
        with ThreadPoolExecutor(len(started) or 1) as threads:
            list(threads.map(lambda worker: worker.stop(), started))

    @cached_property
    def _cluster(self) -> Cluster:
        return Cluster(str(self._ray))

    def _wanted(self, setup: Setup, jobs: int) -> int:
        if self._count:
            return self._count
        if self._ray:
            room = self._cluster.cores if setup.is_light else self._cluster.gpus
        else:
            cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
            room = cores if setup.is_light else 1
        return max(min(room, max(jobs // _JOBS_PER_AUTOMATIC_WORKER, len(self._started))), 1)

    def _new_worker(self, setup: Setup) -> Any:
        hang_seconds = self._hang_seconds or float("inf")
        if not self._ray:
            return WorkerProcess(hang_seconds)
        return self._cluster.worker(hang_seconds, None if setup.is_light else self._count or self._cluster.gpus)

    def _spread(self, work: Any, setup: Setup, jobs: Sequence[Job], threads: int, count: int) -> Iterator[Any]:
        self._started += [self._new_worker(setup) for _ in range(count - len(self._started))]
        idle: queue.SimpleQueue[Any] = queue.SimpleQueue()
        first, *others = self._started[:count]
        idle.put(first)
        for worker in others:  # One that a busy cluster has no room for must not hold a job.
            worker.when_ready(partial(idle.put, worker))

        def do(job: Job) -> tuple[Job, Any]:
            worker = idle.get()
            try:
                result = pickle.loads(worker.ask(pickle.dumps((work, worker.locate(setup), job, threads))))
            finally:
                idle.put(worker)
            if isinstance(result, Exception):
                raise result
            return job, result

        waiting, running = iter(jobs), set[Future[tuple[Job, Any]]]()
        with ThreadPoolExecutor(count) as pool:
            try:
                # Two jobs for each worker: none waits for a file to be written, and results never pile up.
                while running := running | {pool.submit(do, job) for job in islice(waiting, 2 * count - len(running))}:
                    ended, running = wait(running, return_when=FIRST_COMPLETED)
                    yield from (future.result() for future in sorted(ended, key=lambda one: bool(one.exception())))
            except BaseException:
                pool.shutdown(wait=False, cancel_futures=True)
                self._stop()
                raise


@contextmanager
def working(workers: Workers | int | None) -> Iterator[Workers]:
    """Lend the caller's workers, or keep that many for a while."""
    if isinstance(workers, Workers):
        yield workers
    else:
        with closing(Workers(workers)) as own:
            yield own
