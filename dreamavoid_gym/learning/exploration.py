"""The actor of boundary learning: the best checkpoint so far, straying now and then to find where the boundary lies."""

from dataclasses import asdict, replace
from typing import Any

import numpy as np

from dreamavoid_gym.evaluation.setup import Setup
from dreamavoid_gym.intervention import Choice
from dreamavoid_gym.learning.branching import Branches
from dreamavoid_gym.proposer.prior import Prior
from dreamavoid_gym.proposer.samplers import widen
from dreamavoid_gym.settings import Settings
from dreamavoid_gym.simulator import Branchable, bare_simulator
from dreamavoid_gym.situation import Situation
from dreamavoid_gym.wrapper import DreamAvoidWrapper

STRAYING = 0.5  # The share of choices that are replaced by a random neighbour.


class Explorer(DreamAvoidWrapper):
    """Unless `deployed`, it picks a sample at random. Each of `siblings` tries a chunk that was not run."""

    def __init__(
        self, setup: Setup, seed: int, *, settings: Settings, deployed: bool, when: str, siblings: int
    ) -> None:
        # Whole chunks, so that every decision lies on the grid of recorded frames.
        options: dict[str, Any] = asdict(settings) | {"hazard_share": 1.0}
        method = "dreamavoid" if deployed else "random"
        super().__init__(setup.policy, setup.checkpoint, method=method, trigger=when, **options)
        self._deployed, self._siblings = deployed, siblings
        self._forgone: dict[int, float] = {}
        simulator = bare_simulator(setup.env)
        self._branches = Branches(simulator) if siblings and isinstance(simulator, Branchable) else None
        self._choose, self._intervene = self._intervene, self._explore

    def findings(self, decision_steps: list[int]) -> dict[str, Any]:
        """Return the fields of the `Episode` that only an explorer has."""
        forgone = np.array([self._forgone.get(step, np.nan) for step in decision_steps])
        return {"siblings": self._branches.gathered() if self._branches else None, "forgone": forgone}

    def _explore(self, situation: Situation, prior: Prior) -> Choice:
        choice, rng = self._choose(situation, prior), situation.rng
        best = choice.candidates[choice.chosen]
        stray, *others = widen(choice.samples, best, 1 + self._siblings, Settings().spread, self.interface, rng)
        strays = rng.random() < STRAYING
        if strays and self._deployed:
            self._forgone[self.step] = choice.scores[choice.chosen]
        # Only a chunk near the contact can end the episode, and so show on which side of the boundary it lies.
        if self._branches and self._scheduler.is_flagged(self.step):
            for chunk in ([best, *others] if strays else others)[: self._siblings]:
                self._branches.try_out(self.step, chunk[: self.replan])
        return replace(choice, candidates=stray[None], scores=np.zeros(1), chosen=0) if strays else choice
