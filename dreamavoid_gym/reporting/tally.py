"""What a report needs to remember of each method's episodes on each task."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import NamedTuple

from dreamavoid_gym.errors import DreamAvoidError
from dreamavoid_gym.evaluation.results import EpisodeResult
from dreamavoid_gym.reporting.hazards import audit_episode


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
        _check(result)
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
        if result.proposer:
            tally.proposers |= {result.proposer}
        try:
            tally.hazards.update(audit_episode(result))
        except (AttributeError, LookupError, TypeError):
            raise _edited(result, "decisions") from None
    return {method: dict(tasks) for method, tasks in tallies.items()}


_FIELD_TYPES: dict[str, tuple[type, ...]] = {
    "task": (str,),
    "method": (str,),
    "seed": (int,),
    "success": (bool, type(None)),
    "interventions": (int,),
    "intervention_seconds": (int, float),
    "fallbacks": (int,),
    "proposer": (str, type(None)),
    "privileged": (bool,),
}


def _check(result: EpisodeResult) -> None:
    """Results come from files that people can edit, and "false" in quotes must not count as a success."""
    for name, types in _FIELD_TYPES.items():
        value = getattr(result, name)
        if not isinstance(value, types) or (isinstance(value, float) and not math.isfinite(value)):
            raise _edited(result, f"{name} {value!r}")


def _edited(result: EpisodeResult, what: str) -> DreamAvoidError:
    return DreamAvoidError(f"{_describe(result)} has {what}, which no run writes. Delete its file and resume the run.")


def _describe(result: EpisodeResult) -> str:
    return f"The episode of {result.method!r} on {result.task!r} with seed {result.seed!r}"
