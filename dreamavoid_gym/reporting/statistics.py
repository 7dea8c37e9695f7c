"""The intervals and tests of the paper's Appendix F, and McNemar's test for paired episodes.

The tests hold these to statsmodels, which takes longer to import than 100,000 trials take to report.
"""

import math
from collections.abc import Iterable
from statistics import NormalDist

SMALLEST_P = 1e-300  # Floats run out just below this, and a p-value of 0 would claim certainty.
_Z = NormalDist().inv_cdf(0.975)

Counts = tuple[int, int]  # Successes, trials.


def wilson_interval(successes: int, trials: int) -> tuple[float, float]:
    """Return the Wilson 95% interval of a success rate; without trials it is all of [0, 1]."""
    if trials == 0:
        return 0.0, 1.0
    centre = (successes + _Z**2 / 2) / (trials + _Z**2)
    half = _Z * math.sqrt(successes * (trials - successes) / trials + _Z**2 / 4) / (trials + _Z**2)
    # Rounding would otherwise leave a rate of 0 or 1 just outside its own interval.
    return 0.0 if successes == 0 else centre - half, 1.0 if successes == trials else centre + half


def excess_successes(strata: Iterable[tuple[Counts, Counts]]) -> tuple[float, float]:
    """Return the first method's successes less those expected if the two were alike, and that difference's variance.

    A stratum holds two methods' counts on one task. One where all episodes ended alike adds nothing to either.
    """
    excess = variance = 0.0
    for (wins, trials), (other_wins, other_trials) in strata:
        if trials and other_trials:
            total, all_wins = trials + other_trials, wins + other_wins
            excess += (wins * total - trials * all_wins) / total
            variance += trials * other_trials * all_wins * (total - all_wins) / (total**2 * (total - 1))
    return excess, variance


def cmh_p(strata: Iterable[tuple[Counts, Counts]]) -> float:
    """Return the two-sided Cochran-Mantel-Haenszel p-value, without continuity correction."""
    excess, variance = excess_successes(strata)
    return max(math.erfc(abs(excess) / math.sqrt(2 * variance)), SMALLEST_P) if variance else 1.0


def mcnemar_p(rescued: int, broken: int) -> float:
    """Return the exact two-sided McNemar p-value from the two kinds of pair whose outcomes differ."""
    if abs(rescued - broken) <= 1:
        return 1.0
    from scipy.special import betainc  # Counts without seeds never wait for it.

    return max(2 * float(betainc(max(rescued, broken), min(rescued, broken) + 1, 0.5)), SMALLEST_P)
