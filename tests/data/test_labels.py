import numpy as np

from dreamavoid_gym.data.labels import outcomes, progress_deltas, step_labels


def test_labels_are_progress_deltas_unless_a_failure_falls_in_the_horizon():
    progress, failed = np.array([0, 0.1, 0.4, 0.3, 0.9]), np.arange(5) == 4
    np.testing.assert_allclose(progress_deltas(progress, failed, np.arange(4), 2), [0.4, 0.2, -1, -1])
    np.testing.assert_allclose(progress_deltas(progress, failed & False, np.array([3]), 2), [0.6])


def test_missing_signals_come_from_time_and_outcome():
    won, lost = step_labels([{}] * 3, True, True), step_labels([{}] * 3, False, True)
    assert (won["progress"].tolist(), won["failed"].any()) == ([0, 0.5, 1], False)
    assert (lost["failed"].tolist(), lost["contacts"].tolist()) == ([False, False, True], [[False], [False], [True]])
    assert not step_labels([{}] * 3, False, False)["failed"].any()  # Running out of time is not irreversible.


def test_signals_given_only_by_step_are_used():
    labels = step_labels([{}, {"progress": 0.25, "contacts": False}, {"progress": 0.75, "contacts": True}], False, True)
    assert (labels["progress"].tolist(), labels["contacts"].shape) == ([0.25, 0.25, 0.75], (3, 1))


def test_a_flag_sent_only_when_it_becomes_true_stays_true():
    labels = step_labels([{}, {"failed": True, "contacts": [True, False]}, {}], False, False)
    assert labels["failed"].tolist() == [False, True, True]
    assert labels["contacts"].tolist() == [[False, False], [True, False], [True, False]]


def test_a_decision_is_not_blamed_for_the_explorers_later_straying():
    forgone = np.array([0.3, np.nan, 0.9, np.nan, np.nan])
    assert outcomes(False, forgone).tolist() == [0.9, 0.9, 0, 0, 0]
