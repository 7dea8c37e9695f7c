"""The shipped video model of the plug task: its 35-step teacher against its causal student, on one thread."""

from contextlib import closing
from functools import partial
from types import SimpleNamespace

import torch

from benchmarks.builtin.branches import Branching, branch_out, ranking_accuracy, scores
from benchmarks.stopwatch import median_ms
from dreamavoid_gym import BUILTIN_TASKS, Checkpoint, shipped_checkpoint
from dreamavoid_gym.evaluation.setup import Setup, Task

SEEDS, TIMED = range(30), 20


@torch.no_grad()
def measure() -> dict[str, float]:
    """`ratio` is for all 13 frames of eight candidates, from pixels to pixels. `sampling_ratio` omits the codec.

    `ratio_for_80` is for ten times as many candidates.
    """
    torch.set_num_threads(1)
    env_id = BUILTIN_TASKS["charger"]
    checkpoint = Checkpoint.load(shipped_checkpoint(env_id, "video"))
    with closing(Setup(Task("charger", env_id), "small", shipped_checkpoint(env_id))) as setup:
        cases = branch_out(setup, SEEDS)
    student = checkpoint.evaluators["dreamavoid"].world
    worlds = {"teacher": SimpleNamespace(dream=partial(student.dream, teacher=True)), "student": student}

    def dream(name: str, case: Branching, copies: int = 1) -> None:
        seen = case.observation
        worlds[name].dream(checkpoint.interface.clips(seen), seen.state[None], case.chunks.repeat(copies, axis=0))

    def sample(name: str, case: Branching) -> None:
        state, chunks = torch.tensor(case.observation.state[None]), torch.tensor(case.chunks).float()
        student.sample(student.scene(torch.zeros(1, 1, student.codec.channels), state, chunks), name == "teacher")

    sides = (partial(work, name) for work in (dream, sample) for name in worlds)
    slow, quick, slow_sampling, quick_sampling = median_ms(cases[:TIMED], *sides)
    slow_for_80, quick_for_80 = median_ms(cases[:3], *(partial(dream, name, copies=10) for name in worlds))
    figures = {
        "ratio": slow / quick,
        "ratio_for_80": slow_for_80 / quick_for_80,
        "sampling_ratio": slow_sampling / quick_sampling,
        "teacher_ms": slow,
        "student_ms": quick,
    }
    for method in ("dreamavoid", "da-abl"):
        for name, world in worlds.items():
            checkpoint.evaluators[method].connect(world, checkpoint.encoder)
            figures[f"{method}_ranking_{name}"], pairs = ranking_accuracy(scores(checkpoint, method, cases), cases)
    return figures | {"pairs": pairs}
