import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from dreamavoid_gym.trigger.scheduler import StageScheduler


def interventions(scores, window=1, early=np.inf):
    scheduler, steps = StageScheduler(0.5, window, early), []
    for step, row in enumerate(scores):
        scheduler.update(step, np.array(row))
        steps += [step] * scheduler.is_open(step)
    return steps


def test_each_stage_fires_once_even_if_its_score_stays_high_or_returns():
    assert interventions([[0.1, 0], [0.5, 0], [0.9, 0], [0.1, 0.2], [0.9, 0.4], [0.9, 0.8], [1, 1]]) == [1, 5]


def test_stages_that_are_due_together_share_one_intervention():
    assert interventions([[0, 0], [1, 1], [1, 1]]) == [1]


def test_a_window_stays_open_whatever_the_score_then_closes_for_good():
    assert interventions([[0], [1], [0], [0], [1], [1]], window=3) == [1, 2, 3]


def test_the_approach_is_covered_without_using_up_the_window():
    assert interventions([[0], [0.1], [0.1], [0.1], [0.6], [1], [1]], window=2, early=0.05) == [1, 2, 3, 4, 5]


@given(st.lists(st.tuples(*[st.floats(0, 1)] * 3), max_size=20))
def test_interventions_are_exactly_each_stages_first_crossing(scores):
    crossings = [[step for step, row in enumerate(scores) if row[stage] >= 0.5] for stage in range(3)]
    assert interventions(scores) == sorted({steps[0] for steps in crossings if steps})


@given(st.lists(st.tuples(*[st.floats(0, 1)] * 2), max_size=20), st.integers(1, 6), st.floats(0, 1))
def test_a_step_intervenes_only_within_a_window_or_on_the_approach_to_one(scores, window, early):
    expected = set()
    for stage in zip(*scores, strict=True):
        fired = next((step for step, score in enumerate(stage) if score >= 0.5), len(stage))
        expected |= {step for step in range(fired) if stage[step] >= early}
        expected |= set(range(fired, min(fired + window, len(stage))))
    assert interventions(scores, window, early) == sorted(expected)
