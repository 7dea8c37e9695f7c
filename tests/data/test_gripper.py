import numpy as np

from dreamavoid_gym.data.episode import Episode
from dreamavoid_gym.data.gripper import GripperStages
from dreamavoid_gym.data.labels import critical_steps, hindsight, step_labels


def reach(switches, steps=60, success=True):
    """An arm that moves steadily, one that rests, and a trembling gripper."""
    time = np.arange(steps + 1)
    closed = np.searchsorted(switches, time, side="right") % 2
    states = np.stack([time / 60, 0 * time, closed + 0.02 * np.sin(time)], axis=1)
    none = np.zeros(0)
    labels = step_labels([{}] * len(states), success, True)
    return Episode(
        0,
        success,
        "",
        states,
        states[:-1],
        frame_steps=none,
        images={},
        plan_steps=none,
        plans=none,
        intervened=none,
        **labels,
    )


def test_each_switch_of_the_gripper_is_a_stage_and_the_success_is_the_last():
    stages = GripperStages.of([reach([20 + shift, 45]) for shift in range(5)])
    episode = stages.annotate(reach([10, 30]))
    assert episode.contact_steps().tolist() == [10, 30, 60]
    np.testing.assert_allclose(hindsight(episode, episode.states)[[4, 11, 31], 0] * 60, [-6, -19, -29])
    assert len(set(hindsight(episode, episode.states)[[4, 10, 11, 30, 31], -1])) == 3


def test_a_failure_marks_the_next_stage_unless_it_follows_a_contact_closely():
    stages = GripperStages.of([reach([20])] * 3)
    late, early = (stages.annotate(reach([10], steps, success=False)) for steps in (50, 15))
    assert (critical_steps(late, 10).tolist(), critical_steps(early, 10).tolist()) == ([10, 50], [10, np.inf])
    assert np.isnan(hindsight(late, late.states)).all()


def test_switches_on_which_successes_disagree_make_no_stages():
    assert GripperStages.of([reach([20]), reach([20, 40]), reach([10, 20, 40])]).switches == 0
