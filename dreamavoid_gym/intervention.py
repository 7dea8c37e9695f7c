"""One intervention: propose, score, draw more while all look bad, and pick the best."""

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


@dataclass(frozen=True)
class Choice:
    samples: np.ndarray  # The proposer's own finite candidates.
    candidates: np.ndarray
    scores: np.ndarray  # NaN for a dropped candidate.
    chosen: int
    hazardous: bool = False  # Even the chosen one looks likely to fail.


@dataclass
class Intervention:
    proposer: Proposer
    selector: Selector
    settings: Settings
    cautious: bool  # Scores are chances and the base chunk is first, so redraws, the margin and hazards apply.
    interface: Interface | None
    time_limit: float | None  # Seconds for all the scoring of one intervention.
    _worker: threading.Thread | None = field(default=None, init=False)

    def __call__(self, situation: Situation, prior: Prior) -> Choice:
        settings = self.settings
        candidates = to_numpy(self.proposer(prior, settings.candidates, situation.rng))
        if self.interface:
            self.interface.check_chunk(candidates.shape[1:])
        samples = candidates[np.isfinite(candidates).all(axis=(1, 2))]
        deadline = None if self.time_limit is None else time.monotonic() + self.time_limit
        scores = self._score(situation, candidates, deadline)
        if np.isnan(scores).all():
            raise FloatingPointError("no candidate was finite and had a finite score")
        if not self.cautious:
            return Choice(samples, candidates, scores, int(np.nanargmax(scores)))
        for _ in range(settings.redraws):
            if np.nanmax(scores) >= settings.safe_score:
                break
            best = candidates[np.nanargmax(scores)]
            more = widen(samples, best, settings.redraw_candidates, settings.spread, self.interface, situation.rng)
            try:
                scores = np.concatenate([scores, self._score(situation, more, deadline)])
            except TimeoutError:  # The best so far has been scored, so it may run.
                break
            candidates = np.concatenate([candidates, more])
        chosen = 0 if np.nanmax(scores) - scores[0] <= settings.margin else int(np.nanargmax(scores))
        return Choice(samples, candidates, scores, chosen, bool(scores[chosen] < settings.hazard_score))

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
