"""`python -m benchmarks.builtin.dreams CHECKPOINT...`: how true, how useful and how quick their dreams are."""

import json
from collections.abc import Sequence
from contextlib import closing
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import torch
import tyro

from benchmarks.builtin.branches import FILMED, Branching, branch_out, ranking_accuracy, score, scores
from benchmarks.stopwatch import median_ms
from dreamavoid_gym import BUILTIN_TASKS, Checkpoint, DreamAvoidError
from dreamavoid_gym.cli.main import run_command
from dreamavoid_gym.dreams.clip import WorldModel
from dreamavoid_gym.dreams.tiles import resized
from dreamavoid_gym.evaluation.setup import Setup, Task
from dreamavoid_gym.evaluator.pixel_dreamers import Viewer
from dreamavoid_gym.seeds import evaluation_seeds
from dreamavoid_gym.visible import visible_world, why_invisible

METHODS = ("da-vanilla", "da-abl", "dreamavoid")
MOVED = 16  # Of 255, in any colour, from the present frame.
TIMED = 15


@dataclass
class Dreams:
    """Check checkpoints of one built-in task against the simulator, on the same test scenes. It prints JSON."""

    checkpoints: tyro.conf.Positional[list[Path]]
    """The first one's policy and trigger choose the decisions."""
    episodes: int = 100
    """Episodes of the policy alone."""
    seed: int = 0
    """The first test seed."""

    @torch.no_grad()
    def run(self) -> None:
        torch.set_num_threads(1)
        loaded = [Checkpoint.load(folder) for folder in self.checkpoints]
        envs = {checkpoint.trained_for.get("env") for checkpoint in loaded}
        if len(envs) != 1 or not envs <= set(BUILTIN_TASKS.values()):
            raise DreamAvoidError(f"Name checkpoints of one built-in task, not of {sorted(map(str, envs))}.")
        with closing(Setup(Task("dreams", str(envs.pop())), "small", self.checkpoints[0])) as setup:
            cases = branch_out(setup, evaluation_seeds(self.seed, self.episodes))
        sides = [(checkpoint, name) for checkpoint in loaded for name in METHODS if name in checkpoint.evaluators]
        times = median_ms(cases[:TIMED], *(partial(score, *side) for side in sides))
        rows = [_figures(*side, cases) | {"ms_for_8": ms} for side, ms in zip(sides, times, strict=True)]
        print(json.dumps({"decisions": len(cases), "evaluators": rows + _mixed(loaded, cases)}, indent=1))


def _figures(checkpoint: Checkpoint, method: str, cases: Sequence[Branching]) -> dict[str, Any]:
    figures = {"checkpoint": str(checkpoint.folder), "method": method} | _judgement(checkpoint, method, cases)
    if why_invisible(checkpoint, method):
        return figures
    return figures | pixel_errors(visible_world(checkpoint, method), checkpoint, cases)


def _judgement(checkpoint: Checkpoint, method: str, cases: Sequence[Branching]) -> dict[str, Any]:
    values, hazards = scores(checkpoint, method, cases), np.array([case.fails_at_once for case in cases])
    flagged = values < (checkpoint.settings.hazard_score if method == "dreamavoid" else 0)
    safe, (accuracy, pairs) = np.array([case.succeeds for case in cases]), ranking_accuracy(values, cases)
    return {
        **{"ranking": accuracy, "pairs": pairs},
        **{"hazard_recall": float(flagged[hazards].mean()), "hazards": int(hazards.sum())},
        **{"false_alarms": float(flagged[safe].mean()), "safe": int(safe.sum())},
    }


def _mixed(checkpoints: Sequence[Checkpoint], cases: Sequence[Branching]) -> list[dict[str, Any]]:
    """Show the dreams of the model that knows only successes to judges that know failure, to tell the two apart."""
    rows = []
    for checkpoint in checkpoints:
        if isinstance(vanilla := checkpoint.evaluators.get("da-vanilla"), Viewer):
            for method in METHODS[1:]:
                checkpoint.evaluators[method].connect(vanilla.world, checkpoint.encoder)
                names = {"checkpoint": str(checkpoint.folder), "method": f"{method} on da-vanilla's dreams"}
                rows.append(names | _judgement(checkpoint, method, cases))
    return rows


def pixel_errors(world: WorldModel, checkpoint: Checkpoint, cases: Sequence[Branching]) -> dict[str, float]:
    """Return the absolute error on pixels that move, as a share of that of repeating the present frame.

    `shuffled` dreams another decision's motion instead, and `swapped` another candidate's from the same state.
    """
    totals, others = np.zeros(4), np.random.default_rng(0).permutation(len(cases)).tolist()
    for case, other in zip(cases, (cases[row] for row in others), strict=True):
        seen, films = case.observation, case.films.astype(np.float32)
        borrowed = other.chunks[FILMED] + (seen.state - other.observation.state) * checkpoint.interface.absolute_actions
        clips = world.dream(
            checkpoint.interface.clips(seen), seen.state[None], np.vstack([case.chunks[FILMED], borrowed])
        )
        own, shuffled = np.split(np.stack([resized(clip, *films.shape[3:5]) for clip in clips], axis=2), 2)
        moving = (np.abs(films - films[:, :1]) > MOVED).any(axis=-1)
        guesses = own, shuffled, own[::-1], np.broadcast_to(films[:, :1], films.shape)
        totals += [np.abs(guess[moving] - films[moving]).sum() for guess in guesses]
    return dict(zip(("error", "shuffled", "swapped"), (totals[:3] / totals[3]).tolist(), strict=True))


if __name__ == "__main__":
    run_command(Dreams, prog="python -m benchmarks.builtin.dreams")
