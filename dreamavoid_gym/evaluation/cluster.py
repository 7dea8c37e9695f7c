"""Workers on a Ray cluster. Each actor watches a worker process as this machine would, and is sent the checkpoint."""

import logging
import math
import pickle
import socket
import tempfile
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from dreamavoid_gym.errors import DreamAvoidError
from dreamavoid_gym.evaluation.checkpoint_files import checkpoint_files
from dreamavoid_gym.evaluation.process import Lost, WorkerProcess

CONNECT_SECONDS = 5
ANSWER_SECONDS = 300  # For the cluster to find room for an actor, or for a node to show that it is still there.
_PING_SECONDS = 10


class Cluster:
    def __init__(self, address: str) -> None:
        from dreamavoid_gym.libraries import require_extra

        self._ray = require_extra("ray", "ray")
        self._joined = not self._ray.is_initialized()  # A program that has joined a cluster itself stays in it.
        try:
            if self._joined:
                _knock(address)
                self._ray.init(address, logging_level=logging.WARNING)
        except (OSError, RuntimeError, ValueError) as error:
            raise DreamAvoidError(f"Cannot join the Ray cluster at {address}: {error}") from error
        resources = self._ray.cluster_resources()
        self.cores, self.gpus = int(resources.get("CPU", 0)), int(resources.get("GPU", 0))

    def worker(self, hang_seconds: float, sharing_gpus: int | None) -> "RayWorker":
        """Return one of `sharing_gpus` workers that divide the cluster's GPUs, or one that needs none."""
        gpus = math.floor(1000 / math.ceil(sharing_gpus / self.gpus)) / 1000 if sharing_gpus and self.gpus else 0
        actors = self._ray.remote(num_cpus=1, num_gpus=gpus, max_concurrency=2)(_Host)
        return RayWorker(self._ray, lambda: actors.remote(hang_seconds))

    def close(self) -> None:
        if self._joined:
            self._ray.shutdown()


class RayWorker:
    def __init__(self, ray: Any, new_actor: Callable[[], Any]) -> None:
        self._ray, self._new_actor, self._stopped = ray, new_actor, False
        self._start()

    def when_ready(self, callback: Callable[[], None]) -> None:
        self._actor.ping.remote().future().add_done_callback(lambda _: callback())

    def locate(self, setup: Any) -> Any:
        """Return `setup` with the node's own copy of its checkpoint."""
        if (folder := setup.checkpoint_folder) is None:
            return setup
        if folder not in self._copies:
            files = {path.relative_to(folder): path.read_bytes() for path in checkpoint_files(folder)}
            if not files:
                return setup  # The worker will say what is wrong with it.
            try:
                self._copies[folder] = self._call("store", files)
            except self._ray.exceptions.RayError as error:
                raise DreamAvoidError(f"Cannot send {folder} to a Ray node: {error}") from error
        return replace(setup, checkpoint_folder=self._copies[folder])

    def ask(self, request: bytes) -> bytes:
        try:
            return self._call("ask", request)
        except self._ray.exceptions.RayError as error:
            self._ray.kill(self._actor)
            if not self._stopped:
                self._start()
            return pickle.dumps(Lost(f"The Ray worker or its node was lost: {error}"))

    def stop(self) -> None:
        self._stopped = True
        if self._answered:
            with suppress(self._ray.exceptions.RayError):
                self._ray.get(self._actor.stop.remote(), timeout=2 * CONNECT_SECONDS)
        self._ray.kill(self._actor)

    def _start(self) -> None:
        self._actor, self._answered = self._new_actor(), False
        self._copies: dict[Path, Path] = {}

    def _call(self, method: str, argument: Any) -> Any:
        if not self._answered:
            self._ping()
        reply, pinged = getattr(self._actor, method).remote(argument), time.monotonic()
        while not self._ray.wait([reply], timeout=1)[0]:
            if time.monotonic() - pinged > _PING_SECONDS:
                self._ping()
                pinged = time.monotonic()
        return self._ray.get(reply)

    def _ping(self) -> None:
        try:
            self._ray.get(self._actor.ping.remote(), timeout=ANSWER_SECONDS)
        except self._ray.exceptions.GetTimeoutError:
            if self._answered:
                raise
            raise DreamAvoidError(f"The Ray cluster had no room for a worker in {ANSWER_SECONDS} s.") from None
        self._answered = True


class _Host:
    """The actor."""

    def __init__(self, hang_seconds: float) -> None:
        self._worker, self._folder = WorkerProcess(hang_seconds), tempfile.TemporaryDirectory(prefix="dreamavoid-")

    def ping(self) -> None:
        pass

    def ask(self, request: bytes) -> bytes:
        return self._worker.ask(request)

    def store(self, files: dict[Path, bytes]) -> Path:
        folder = Path(tempfile.mkdtemp(dir=self._folder.name))
        for name, content in files.items():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).write_bytes(content)
        return folder

    def stop(self) -> None:
        self._worker.stop()
        self._folder.cleanup()


def _knock(address: str) -> None:
    """Fail at once where nothing listens; Ray itself would try for minutes."""
    if address != "auto":
        parts = urlsplit(address if "://" in address else f"//{address}")
        if not (parts.hostname and parts.port):
            raise ValueError("write it as HOST:PORT, or auto for the cluster that this machine is part of.")
        socket.create_connection((parts.hostname, parts.port), CONNECT_SECONDS).close()
