"""The intervals and tests of the paper's Appendix F, and McNemar's test for paired episodes."""

from collections.abc import Iterable
from functools import lru_cache

import numpy as np
from scipy.stats import chi2
from statsmodels.stats.contingency_tables import StratifiedTable, mcnemar
from statsmodels.stats.proportion import proportion_confint

SMALLEST_P = 1e-300  # Floats run out just below this, and a p-value of 0 would claim certainty.

Counts = tuple[int, int]  # Successes, trials.


@lru_cache(maxsize=4096)  # Tasks mostly share their counts, and each call into scipy is slow.
def wilson_interval(successes: int, trials: int) -> tuple[float, float]:
    """Return the Wilson 95% interval of a success rate; without trials it is all of [0, 1]."""
    if trials == 0:
        return 0.0, 1.0
    low, high = proportion_confint(successes, trials, alpha=0.05, method="wilson")
    # Rounding would otherwise leave a rate of 0 or 1 just outside its own interval.
    return 0.0 if successes == 0 else float(low), 1.0 if successes == trials else float(high)


def cmh_p(strata: Iterable[tuple[Counts, Counts]]) -> float:
    """Return the two-sided Cochran-Mantel-Haenszel p-value, without continuity correction.

    A stratum holds two methods' counts on one task. One where all episodes ended alike says nothing
    about the methods, and with only such strata p is 1.
    """
    tables = tuple(
        ((wins, trials - wins), (other_wins, other_trials - other_wins))
        for (wins, trials), (other_wins, other_trials) in strata
        if trials and other_trials and 0 < wins + other_wins < trials + other_trials
    )
    return _stratified_p(tables) if tables else 1.0


@lru_cache(maxsize=4096)
def _stratified_p(tables: tuple[tuple[Counts, Counts], ...]) -> float:
    test = StratifiedTable(np.array(tables, dtype=float).transpose(1, 2, 0)).test_null_odds(correction=False)
    # statsmodels' own p-value is 1 - cdf, which is 0 below 1e-16.
    return max(float(chi2.sf(test.statistic, df=1)), SMALLEST_P)


@lru_cache(maxsize=4096)
def mcnemar_p(rescued: int, broken: int) -> float:
    """Return the exact two-sided McNemar p-value from the two kinds of pair whose outcomes differ."""
    return max(float(mcnemar([[0, rescued], [broken, 0]], exact=True).pvalue), SMALLEST_P)
