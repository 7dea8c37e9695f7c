"""One intervention: propose, score, draw more if all look bad, and pick the best."""

import threading
import time
from concurrent.futures import Future
from dataclasses import dataclass, field

import numpy as np
import torch

from dreamavoid_gym.evaluator.untrained import Selector
from dreamavoid_gym.interface import Interface
from dreamavoid_gym.observation import to_numpy
from dreamavoid_gym.progress import beat
from dreamavoid_gym.proposer.prior import Prior
from dreamavoid_gym.proposer.samplers import Proposer, widen
from dreamavoid_gym.settings import Settings
from dreamavoid_gym.situation import Situation


@dataclass
class Intervention:
    proposer: Proposer
    selector: Selector
    settings: Settings
    cautious: bool  # Scores are chances and the base chunk is first, so redraws and the margin apply.
    interface: Interface | None
    time_limit: float | None  # Seconds for all the scoring of one intervention.
    _worker: threading.Thread | None = field(default=None, init=False)

    def __call__(self, situation: Situation, prior: Prior) -> tuple[np.ndarray, np.ndarray, int]:
        """Return the chosen chunk, every candidate's score (NaN for a dropped one) and the chosen index."""
        candidates = to_numpy(self.proposer(prior, self.settings.candidates, situation.rng))
        if self.interface:
            self.interface.check_chunk(candidates.shape[1:])
        samples = candidates[np.isfinite(candidates).all(axis=(1, 2))]
        deadline = None if self.time_limit is None else time.monotonic() + self.time_limit
        scores = self._score(situation, candidates, deadline)
        if np.isnan(scores).all():
            raise FloatingPointError("no candidate was finite and had a finite score")
        count, spread = self.settings.redraw_candidates, self.settings.spread
        for _ in range(self.settings.redraws if self.cautious else 0):
            best = np.nanargmax(scores)
            if scores[best] >= self.settings.safe_score:
                break
            more = widen(samples, candidates[best], count, spread, self.interface, situation.rng)
            scores = np.concatenate([scores, self._score(situation, more, deadline)])
            candidates = np.concatenate([candidates, more])
        chosen = int(np.nanargmax(scores))
        if self.cautious and scores[chosen] - scores[0] <= self.settings.margin:
            chosen = 0
        return candidates[chosen], scores, chosen

    def _score(self, situation: Situation, candidates: np.ndarray, deadline: float | None) -> np.ndarray:
        beat()
        scores = np.full(len(candidates), np.nan)
        finite = np.isfinite(candidates).all(axis=(1, 2))
        if finite.any():
            given = to_numpy(self._select(situation, candidates[finite], deadline))
            if given.shape != (finite.sum(),):
                raise ValueError(f"the selector gave scores of shape {given.shape} for {finite.sum()} candidates")
            scores[finite] = np.where(np.isfinite(given), given, np.nan)
        return scores

    def _select(self, situation: Situation, candidates: np.ndarray, deadline: float | None) -> np.ndarray:
        if deadline is None:
            return self.selector(situation, candidates)
        if self._worker and self._worker.is_alive():
            raise TimeoutError("the selector is still busy with an earlier decision")
        result: Future[np.ndarray] = Future()

        @torch.no_grad()
        def select() -> None:
            try:
                result.set_result(self.selector(situation, candidates))
            except Exception as error:  # Raised again in the caller's thread.
                result.set_exception(error)

        # Not an executor: a selector that hangs must not keep the program from ending.
        worker = self._worker = threading.Thread(target=select, daemon=True)
        worker.start()
        worker.join(max(deadline - time.monotonic(), 0))
        if worker.is_alive():
            raise TimeoutError(f"the selector took more than {self.time_limit} s")
        return result.result()
