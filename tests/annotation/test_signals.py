from dataclasses import replace

import numpy as np
import pytest
from annotated import motion, reaches

from benchmarks.builtin.annotators import Annotators, score
from dreamavoid_gym.data.annotation import labels_for
from dreamavoid_gym.data.annotation.signals import Signals
from dreamavoid_gym.errors import DreamAvoidError

GRASP = [(0, 1), (60, 1), (63, 0)]
CARRY = [(0, 0), (55, 1), (70, 1), (149, 2)]


def contacts(recordings):
    return [labels.contacts.tolist() for labels in labels_for(recordings)]


def test_a_grasp_and_the_approach_after_it_are_stages():
    [labels, *_] = labels_for([motion(index, CARRY, GRASP, 150) for index in range(3)])
    np.testing.assert_allclose(labels.contacts, [60, 136], atol=2)
    np.testing.assert_allclose(labels.contacts - labels.onsets, 22.5, atol=1)
    assert (labels.onset_source, labels.progress_source) == ("signals", "time and outcome")
    assert (len(labels.progress), labels.progress[-1], labels.failed.any()) == (151, 1, False)


def test_a_short_pull_belongs_to_its_grasp():
    assert contacts([motion(index, [(0, 0), (55, 1), (70, 1), (89, 0.8)], GRASP) for index in range(3)]) == [[60]] * 3


@pytest.mark.parametrize("tail", [[(200, 1)], [(110, 1), (170, 0.03)]], ids=["idle", "home"])
def test_what_follows_the_task_does_not_move_its_contact(tail):
    noise = np.random.default_rng(0).normal(0, 1e-3, (200, 3)) * (1, 1, 0)
    longer = [motion(index, [(0, 0), (30, 0.7), (89, 1), *tail], length=200) for index in range(3)]
    found = contacts([replace(each, rows=each.rows + noise) for each in longer])
    np.testing.assert_allclose(found, contacts(reaches()), atol=3)


def test_a_grasp_tried_again_counts_once():
    fumbled = motion(3, CARRY, [(30, 1), (32, 0), (42, 0), (44, 1), *GRASP[1:]], 150)
    found = contacts([*(motion(index, CARRY, GRASP, 150) for index in range(3)), fumbled])
    assert found[3] == found[0]


def test_a_failure_ends_in_the_contact_of_the_stage_it_was_in():
    failures = [motion(3, CARRY, GRASP, length, success=False) for length in (50, 75, 130)]
    *_, early, holding, late = labels_for([*(motion(index, CARRY, GRASP, 150) for index in range(3)), *failures])
    np.testing.assert_allclose([early.contacts, holding.contacts], [[46, np.inf], [60, np.inf]], atol=2)
    np.testing.assert_allclose(late.contacts, [60, 126], atol=2)
    assert (late.success, np.flatnonzero(late.failed).tolist(), late.progress.max()) == (False, [130], 0)


def test_times_follow_the_frame_rate_and_not_the_units():
    usual = [motion(index, CARRY, GRASP, 150) for index in range(3)]
    other = [replace(each, rows=each.rows[::3] * 57, length=50, fps=10) for each in usual]
    np.testing.assert_allclose(np.multiply(contacts(other), 3), contacts(usual), atol=4)


@pytest.mark.parametrize("length", [1, 2, 40])
def test_a_robot_that_never_moves_still_gets_times_within_its_episode(length):
    [labels] = labels_for([motion(0, [(0, 0)], length=length)])
    assert 0 <= labels.onsets[0] <= labels.contacts[0] <= length


def test_grippers_can_be_named():
    recordings = [motion(index, CARRY, GRASP, 150) for index in range(3)]
    assert [Signals.of(recordings, [True] * 3, grippers=named).stages for named in ([], [2])] == [1, 2]
    with pytest.raises(DreamAvoidError, match="from 0 to 2"):
        Signals.of(recordings, [True] * 3, grippers=[3])


def test_an_unknown_outcome_is_a_demonstration_and_the_user_is_told(capsys):
    assert [(each.success, each.success_source) for each in labels_for(reaches(2, success=None))] == [
        (True, "assumed")
    ] * 2
    assert "2 of 2 episodes do not say" in capsys.readouterr().err


def test_the_benchmark_counts_early_late_missing_and_invented_onsets_as_misses():
    onsets = np.array([[70], [99], [69], [100], [np.inf], [50], [np.inf]])
    truths = np.array([[100]] * 5 + [[np.inf]] * 2)
    found = score(onsets, onsets + 20, truths)
    assert (found["inside"], found["onsets"]) == (2, 6)
    assert score(np.array([[80, 120]]), np.array([[100, 140]]), np.array([[100]]))["onsets"] == 2


def test_onsets_fall_in_the_window_on_every_built_in_task(tmp_path, capsys):
    Annotators(out=tmp_path, episodes=3, rollouts=False, workers=1).run()
    rows = capsys.readouterr().out.splitlines()[1:]
    assert [(row.split()[0], row.split()[4]) for row in rows] == [
        (task, "100.0%") for task in ("cup", "charger", "cap", "screw")
    ]
