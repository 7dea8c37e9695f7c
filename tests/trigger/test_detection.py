import numpy as np
import pytest

from dreamavoid_gym.trigger.detection import Detection, Polls, best_threshold


def polls(marks, contact=45):
    """A poll every ten steps, each scoring a tenth of its digit."""
    return Polls(10 * np.arange(len(marks)), np.array([[int(mark) / 10] for mark in marks]), np.array([contact]))


@pytest.mark.parametrize(
    ("marks", "events", "timely", "overlapping", "found"),
    [
        ("000999", 1, 1, 1, 1),
        ("099999", 1, 0, 1, 1),
        ("900099", 2, 1, 1, 1),
        ("099090", 2, 1, 2, 1),
        ("000009", 1, 0, 0, 0),
        ("000000", 0, 0, 0, 0),
    ],
)
def test_an_event_is_timely_if_it_begins_in_the_phase(marks, events, timely, overlapping, found):
    assert Detection.of([polls(marks)], 0.5, lead=25) == Detection(events, timely, overlapping, 1, found, 1)


def test_stages_count_apart_and_one_without_a_contact_has_no_phase():
    two = Polls(np.arange(3), np.array([[0, 0], [1, 0], [1, 1]]), np.array([2, np.inf]))
    assert Detection.of([two], 0.5, lead=1) == Detection(2, 1, 1, 1, 1, 1)


def test_pooling_adds_the_counts():
    episodes = [polls("099999"), polls("900099")]
    assert Detection.pooled([Detection.of([each], 0.5, 25) for each in episodes]) == Detection.of(episodes, 0.5, 25)


def test_the_best_threshold_judges_by_where_events_begin():
    assert best_threshold([polls("000999")], 25) == 0.5
    assert 0.6 < best_threshold([polls("066999")], 25) < 0.9
