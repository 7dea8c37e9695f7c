"""The plug task's small policy behind a server on loopback, over the same calls in this process."""

import os
import subprocess
import sys
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from typing import Any

import numpy as np
import torch

from benchmarks.speed.commands import DREAMAVOID
from benchmarks.stopwatch import median_ms
from dreamavoid_gym import BUILTIN_TASKS, DreamAvoidError, DreamAvoidWrapper, shipped_checkpoint
from dreamavoid_gym.evaluation.setup import Setup, Task

CLIENTS = 16
CALLS = 48  # In one turn, shared among the clients.
TURNS = 5
# A further camera, which the policy is sent and ignores, makes an observation 0.34 MB (about π0.5's) or 3.4 MB.
SCENE_ROWS = {"usual": 224, "tenfold": 2488}


def measure() -> dict[str, float]:
    """`ratio` is the time a call takes with 16 ws:// clients at once, over its time in process."""
    torch.set_num_threads(1)
    env_id = BUILTIN_TASKS["charger"]
    checkpoint = shipped_checkpoint(env_id)
    with closing(Setup(Task("charger", env_id), "small", checkpoint)) as setup:
        seen, local = setup.env.reset(seed=0)[0], DreamAvoidWrapper(setup.policy, method="base")
    servers = {
        "ws": [DREAMAVOID, "serve", "--policy=small", "--method=base", "--port=0", f"--checkpoint={checkpoint}"],
        "tcp": ["from benchmarks.speed.groot_stand_in import serve; serve()"],
    }
    figures: dict[str, float] = {}
    for protocol, program in servers.items():
        with _serving(program) as url:
            clients = [DreamAvoidWrapper(url, method="base") for _ in range(CLIENTS)]
            for size, rows in SCENE_ROWS.items():
                scene = np.random.default_rng(0).integers(256, size=(rows, 448, 3), dtype=np.uint8)
                here, one, many = _call_ms(seen | {"images": seen["images"] | {"scene": scene}}, local, clients)
                name = f"{protocol}_{size}"
                figures |= {f"{name}_1_client": one / here, f"{name}_{CLIENTS}_clients": many / here}
                figures |= {f"{name}_added_ms": one - here, "in_process_ms": here}
    return {"ratio": figures[f"ws_usual_{CLIENTS}_clients"], **figures}


def _call_ms(observation: Any, local: DreamAvoidWrapper, clients: Sequence[DreamAvoidWrapper]) -> list[float]:
    def call(policy: DreamAvoidWrapper, times: int) -> None:
        for _ in range(times):
            policy.infer(observation)

    with ThreadPoolExecutor(CLIENTS) as threads:
        turns = median_ms(
            range(TURNS),
            lambda _: call(local, CALLS),
            lambda _: call(clients[0], CALLS),
            lambda _: list(threads.map(call, clients, [CALLS // CLIENTS] * CLIENTS)),
        )
    return [turn / CALLS for turn in turns]


@contextmanager
def _serving(program: list[str]) -> Iterator[str]:
    one_thread = os.environ | {"OMP_NUM_THREADS": "1"}
    with subprocess.Popen(
        [sys.executable, "-c", *program], stderr=subprocess.PIPE, text=True, env=one_thread
    ) as server:
        try:
            url = next((line.split()[-1] for line in server.stderr or () if line.startswith("Serving")), None)
            if url is None:
                raise DreamAvoidError(f"This server did not start: {program}")
            yield url
        finally:
            server.kill()
