import math

import pytest
from hypothesis import given
from hypothesis import strategies as st

from dreamavoid_gym.reporting.statistics import SMALLEST_P, cmh_p, mcnemar_p, wilson_interval

pytestmark = pytest.mark.filterwarnings("error")
counts = st.integers(0, 60).flatmap(lambda trials: st.tuples(st.integers(0, trials), st.just(trials)))


@pytest.mark.parametrize(
    ("successes", "trials", "paper"), [(78, 160, (0.411, 0.564)), (116, 160, (0.651, 0.788)), (36, 40, (0.769, 0.960))]
)
def test_wilson_intervals_are_the_papers(successes, trials, paper):
    assert wilson_interval(successes, trials) == pytest.approx(paper, abs=5e-4)


@given(counts)
def test_an_interval_holds_its_rate(count):
    successes, trials = count
    low, high = wilson_interval(successes, trials)
    assert 0 <= low <= successes / max(trials, 1) <= high <= 1


def test_a_tiny_cmh_p_keeps_its_digits():
    # One stratum's statistic is (n - 1)(ad - bc)^2 over the product of its margins.
    statistic = 399 * (190 * 190 - 10 * 10) ** 2 / 200**4
    assert cmh_p([((190, 200), (10, 200))]) == pytest.approx(math.erfc(math.sqrt(statistic / 2)), rel=1e-9, abs=0)


def test_no_p_value_is_zero():
    assert cmh_p([((10**9, 10**9), (0, 10**9))]) == mcnemar_p(5000, 0) == SMALLEST_P


@pytest.mark.parametrize("stratum", [((5, 5), (7, 7)), ((0, 5), (0, 7)), ((0, 0), (3, 7)), ((1, 1), (0, 0))])
def test_a_stratum_without_information_changes_nothing(stratum):
    informative = ((9, 10), (4, 10))
    assert cmh_p([stratum]) == 1
    assert cmh_p([stratum, informative]) == cmh_p([informative])


@given(st.lists(st.tuples(counts, counts), max_size=5))
def test_cmh_is_a_two_sided_probability(strata):
    assert 0 < cmh_p(strata) <= 1
    assert cmh_p(strata) == pytest.approx(cmh_p([(second, first) for first, second in strata]))


@pytest.mark.parametrize(
    ("rescued", "broken", "p"), [(0, 0, 1), (4, 4, 1), (9, 1, 22 / 1024), (1, 9, 22 / 1024), (200, 0, 2.0**-199)]
)
def test_mcnemar_is_the_exact_binomial_tail(rescued, broken, p):
    assert mcnemar_p(rescued, broken) == pytest.approx(p, rel=1e-9, abs=0)
