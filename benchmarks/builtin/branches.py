"""Held-out decisions whose candidates have all been tried in the simulator: what dreams are checked against."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from tqdm import tqdm

from dreamavoid_gym import Checkpoint, DreamAvoidWrapper
from dreamavoid_gym.dreams.clip import frame_offsets
from dreamavoid_gym.evaluation.episode import play
from dreamavoid_gym.evaluation.setup import Setup
from dreamavoid_gym.observation import Observation, read_observation
from dreamavoid_gym.proposer.samplers import widen
from dreamavoid_gym.simulator import cameras_switched
from dreamavoid_gym.situation import Situation
from dreamavoid_gym.trigger.history import FrameHistory

OWN, WIDER, SPREAD = 4, 4, 3.0  # The policy's own samples seldom differ in their outcome.
FILMED = [0, OWN + WIDER - 1]


@dataclass(frozen=True)
class Branching:
    raw: Any
    chunks: np.ndarray  # The base chunk, other samples, and wider ones.
    succeeds: np.ndarray  # With the policy going on after it.
    fails_at_once: np.ndarray  # Irreversibly, within the chunk.
    films: np.ndarray  # (2, 13, cameras, height, width, 3), of the `FILMED` chunks.

    @property
    def observation(self) -> Observation:
        return read_observation(self.raw)


def branch_out(setup: Setup, seeds: Iterable[int]) -> list[Branching]:
    """Play the policy alone, and branch at each decision of its critical windows."""
    yardstick, found = DreamAvoidWrapper(setup.policy, setup.checkpoint, method="oracle"), []
    yardstick.attach(setup.env)

    def try_all(situation: Situation, samples: np.ndarray) -> np.ndarray:
        assert yardstick.oracle and yardstick.replan
        wider = widen(samples, samples[0], WIDER, SPREAD, yardstick.interface, situation.rng)
        chunks = np.concatenate([samples[:OWN], wider])
        outcomes = np.array([yardstick.oracle(situation, chunk[None])[0] == 2 for chunk in chunks])
        runs = [_run(setup.env.unwrapped, one[: yardstick.replan], row in FILMED) for row, one in enumerate(chunks)]
        films = np.array([runs[row][1] for row in FILMED])
        found.append(Branching(situation.raw, chunks, outcomes, np.array([failed for failed, _ in runs]), films))
        return -np.arange(len(samples))

    policy = DreamAvoidWrapper(setup.policy, setup.checkpoint, selector=try_all)
    for seed in tqdm(seeds, "branching", unit="episode"):
        yardstick.reset(seed)
        list(play(policy.attach(setup.env), policy, seed))
    return found


@torch.no_grad()
def scores(checkpoint: Checkpoint, evaluator: str, cases: Sequence[Branching]) -> np.ndarray:
    return np.array([score(checkpoint, evaluator, case) for case in cases])


def score(checkpoint: Checkpoint, evaluator: str, case: Branching) -> np.ndarray:
    history = FrameHistory(checkpoint.encoder, 1, 1)
    situation = Situation(case.raw, 0, checkpoint.interface.replan, np.random.default_rng(0), history)
    return checkpoint.evaluators[evaluator].score(situation, case.chunks)


def ranking_accuracy(values: np.ndarray, cases: Sequence[Branching]) -> tuple[float, int]:
    """Of the pairs from one state where one chunk succeeds and one fails, return the share in order, and the count."""
    succeeds = np.array([case.succeeds for case in cases])
    gaps = (values[:, :, None] - values[:, None])[succeeds[:, :, None] & ~succeeds[:, None]]
    return float((np.sign(gaps).mean() + 1) / 2), len(gaps)


def _run(simulator: Any, chunk: np.ndarray, filmed: bool) -> tuple[bool, list[np.ndarray]]:
    """Return whether the chunk fails, and its 13 frames. After the episode's end the last one stays."""

    def look() -> list[np.ndarray]:
        return [np.array(list(read_observation(simulator.observe()).cameras.values()))] if filmed else []

    saved, offsets, frames = simulator.save_state(), frame_offsets(len(chunk)).tolist(), look()
    for step, action in enumerate(chunk, 1):
        with cameras_switched(simulator, on=False):
            _, _, terminated, _, info = simulator.step(action)
        frames += (
            look() * (len(offsets) if terminated else offsets.count(step)) if terminated or step in offsets else []
        )
        if terminated:
            break
    simulator.restore_state(saved)
    return bool(info["failed"]), frames[: len(offsets)]
