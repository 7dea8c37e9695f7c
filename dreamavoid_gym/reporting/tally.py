"""What a report needs to remember of each method's episodes on each task."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import NamedTuple

from dreamavoid_gym.errors import DreamAvoidError
from dreamavoid_gym.evaluation.results import MENDING, EpisodeResult
from dreamavoid_gym.reporting.hazards import audit_episode

DECISION_ERRORS = (ArithmeticError, AttributeError, LookupError, TypeError, ValueError)  # From reading edited ones.


class Task(NamedTuple):
    """One stratum. Two benchmarks may use the same name for different tasks."""

    benchmark: str | None
    name: str


@dataclass(slots=True)
class Tally:
    successes: int = 0
    trials: int = 0
    errors: int = 0
    outcomes: dict[int, bool | None] = field(default_factory=dict)  # By seed, for pairing; None for a crash.
    interventions: int | None = None  # None when the source does not record what the wrapper did.
    intervention_seconds: float = 0.0
    fallbacks: int = 0
    proposers: frozenset[str] = frozenset()
    privileged: bool = False
    hazards: Counter[str] = field(default_factory=Counter)

    def add_episode(self, success: bool | None, seed: int | None) -> None:
        if success is None:
            self.errors += 1
        else:
            self.successes += success
            self.trials += 1
        if seed is not None:
            self.outcomes[seed] = success


Tallies = dict[str, dict[Task, Tally]]  # By method, then by task.


def tally_results(results: Iterable[EpisodeResult]) -> Tallies:
    """Count episodes in one pass, keeping none of their decision logs."""
    tallies: Tallies = defaultdict(lambda: defaultdict(Tally))
    for result in results:
        tally = tallies[result.method][Task(None, result.task)]
        if result.seed in tally.outcomes:
            raise DreamAvoidError(f"{_describe(result)} occurs twice. Remove one of its two results.")
        tally.add_episode(result.success, result.seed)
        tally.interventions = tally.interventions or 0
        if result.success is not None:  # A crash cuts an episode short, which would lower the means.
            tally.interventions += result.interventions
            tally.intervention_seconds += result.intervention_seconds
        tally.fallbacks += result.fallbacks
        tally.privileged |= result.privileged
        if result.proposer and result.proposer not in tally.proposers:
            tally.proposers |= {result.proposer}
        try:
            for name, count in audit_episode(result).items():
                tally.hazards[name] += count
        except DECISION_ERRORS:
            raise edited_decisions(result) from None
    return {method: dict(tasks) for method, tasks in tallies.items()}


def edited_decisions(result: EpisodeResult) -> DreamAvoidError:
    """Checking every number of every decision as it is loaded would take longer than the report."""
    return DreamAvoidError(f"{_describe(result)} has decisions, which no run writes. {MENDING}")


def _describe(result: EpisodeResult) -> str:
    return f"The episode of {result.method!r} on {result.task!r} with seed {result.seed!r}"
