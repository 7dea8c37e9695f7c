"""One method against the reference, on the tasks that both ran."""

from collections import Counter
from collections.abc import Mapping
from fractions import Fraction
from typing import Any

from dreamavoid_gym.reporting.statistics import cmh_p, mcnemar_p
from dreamavoid_gym.reporting.tally import Tally, Task

SIGNIFICANCE = 0.05


def compare(method: Mapping[Task, Tally], reference: Mapping[Task, Tally]) -> dict[str, Any]:
    """Return the figures of one comparison; those that the data cannot give are None."""
    shared = [
        (ours, reference[task])
        for task, ours in method.items()
        if ours.trials and task in reference and reference[task].trials
    ]
    pairs = Counter(
        (success, theirs.outcomes.get(seed)) for ours, theirs in shared for seed, success in ours.outcomes.items()
    )
    rescued, broken = pairs[True, False], pairs[False, True]
    paired = rescued + broken + pairs[True, True] + pairs[False, False]
    trials, reference_trials = sum(ours.trials for ours, _ in shared), sum(theirs.trials for _, theirs in shared)
    difference = failures_removed = p = None
    if shared:
        # Fractions, or a difference of 3.75 points would print as 3.7 or 3.8 by accident of rounding.
        reference_rate = Fraction(sum(theirs.successes for _, theirs in shared), reference_trials)
        gain = Fraction(sum(ours.successes for ours, _ in shared), trials) - reference_rate
        difference = float(gain)
        failures_removed = float(gain / (1 - reference_rate)) if reference_rate < 1 else None
        p = cmh_p(((ours.successes, ours.trials), (theirs.successes, theirs.trials)) for ours, theirs in shared)
    paired_p, excess = mcnemar_p(rescued, broken) if paired else None, sum(_excess_successes(*each) for each in shared)
    return {
        "difference": difference,
        "failures_removed": failures_removed,
        "cmh_p": p,
        "mcnemar_p": paired_p,
        "significantly": _verdict(paired_p, rescued - broken) if paired else _verdict(p, excess),
        "tasks": len(shared),
        "trials": trials,
        "reference_trials": reference_trials,
        "pairs": paired,
        "rescued": rescued,
        "broken": broken,
        # Simpson's paradox: p would then seem to support a difference that it contradicts.
        "reversed_within_tasks": (difference or 0) * excess < -1e-9,
    }


def _verdict(p: float | None, lead: float) -> str | None:
    return None if p is None or p >= SIGNIFICANCE else "better" if lead > 0 else "worse"


def _excess_successes(ours: Tally, theirs: Tally) -> float:
    """Return our successes on one task, less those expected if the two methods were alike."""
    return ours.successes - ours.trials * (ours.successes + theirs.successes) / (ours.trials + theirs.trials)
