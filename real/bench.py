"""The rig as the runner's only worker. The runner still decides what is missing, saves results and resumes."""

from collections.abc import Callable, Generator, Sequence
from pathlib import Path
from typing import Any
from urllib.parse import quote

import torch

from dreamavoid_gym.data.episode import Episode
from dreamavoid_gym.errors import DreamAvoidError, NonFiniteActionError
from dreamavoid_gym.evaluation.fingerprint import ask_policy
from dreamavoid_gym.evaluation.results import EpisodeResult
from dreamavoid_gym.evaluation.runner import TROUBLE_LIMIT, Job
from dreamavoid_gym.evaluation.setup import Setup
from dreamavoid_gym.evaluation.workers import Workers
from dreamavoid_gym.wrapper import DreamAvoidWrapper
from real.errors import Hold
from real.schedule import shuffled
from real.trial import Trial
from real.voids import add_void, voided


class Bench(Workers):
    """Everything runs in this process, which has the terminal and the buses."""

    out: Path

    def __init__(self, record_every: int) -> None:
        super().__init__(1)
        self._record_every = record_every

    def once(self, work: Callable[[Setup, Any], Any], setup: Setup, job: Any) -> Any:
        if work is ask_policy:  # It would home the arms for a fingerprint that no second photograph could match.
            return None
        [(_, result)] = super().run(work, setup, [job])
        return result

    def run(self, work: Any, setup: Setup, jobs: Sequence[Any]) -> Generator[tuple[Any, Any], None, None]:
        """Play the runner's episodes as trials, in place of its `work`."""
        voided(self.out)  # A damaged list is refused now, and not in the middle of a hold.
        rig: Any = setup.env.unwrapped
        if setup.is_light:
            torch.set_num_threads(1)
        for method in dict.fromkeys(method for method, _ in jobs):
            # Before anything moves: a policy that does not fit is refused, and one that compiles does so now.
            DreamAvoidWrapper(setup.policy, setup.checkpoint, method=method).infer(rig.look())
        for number, job in enumerate(shuffled(jobs, self.out), 1):
            rig.operator.tell(f"\nTrial {number} of {len(jobs)}: {rig.instruction}")
            result, episode = self._play(setup, job)
            yield job, (result, episode.actions, {})  # The verdict is saved first: compressing frames takes a while.
            episode.save(self.out / "recordings" / quote(result.task, safe="") / result.method / f"{result.seed}.npz")

    def _play(self, setup: Setup, job: Job) -> tuple[EpisodeResult, Episode]:
        for _ in range(TROUBLE_LIMIT):
            trial = Trial(setup, *job)
            try:
                return trial.play(self._record_every)
            except BaseException as error:
                reason = str(error) or type(error).__name__
                if trial.begun:
                    add_void(self.out, setup.task.name, *job, reason)
                if not isinstance(error, Hold | NonFiniteActionError):
                    raise
                trial.rig.operator.tell("That trial does not count." if trial.begun else f"Not started: {reason}")
        raise DreamAvoidError(
            f"The arms are holding, and a trial failed to finish {TROUBLE_LIMIT} times in a row: {reason}. "
            "The same command resumes."
        )
