import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from real.pacing import PERIOD, Blend, Clock


def ticks(thinking):
    """Return the times of the commands, and which were resumes, for a policy that takes these times."""
    now, times, resumed = [0.0], [], []
    clock = Clock(lambda: now[0], lambda seconds: now.__setitem__(0, now[0] + seconds))
    for seconds in thinking:
        now[0] += seconds
        resumed.append(clock.await_tick())
        times.append(now[0])
        clock.sent()
        clock.await_reading()
    return np.array(times), resumed


def test_a_quick_policy_does_not_move_the_ticks():
    times, resumed = ticks([0, 0, 0.008, 0, 0.002, 0] * 10)
    assert np.diff(times)[1:] == pytest.approx(PERIOD)
    assert resumed == [True] + [False] * 59


@given(st.lists(st.floats(0, 0.1) | st.floats(0, 3), min_size=2))
def test_no_delay_is_followed_by_a_burst(thinking):
    assert np.diff(ticks(thinking)[0]).min() >= 0.949 * PERIOD


def test_only_the_step_after_a_dream_is_a_resume():
    assert ticks([0, 0, 2, 0, 0])[1] == [True, False, True, False, False]


def test_a_blend_goes_from_the_measured_joints_to_the_chunk_and_leaves_the_gripper_alone():
    blend, chunk = Blend(4), 100.0 + 10 * np.arange(6)[:, None, None] * np.ones((2, 7))
    blend.start(np.full((2, 7), 20), chunk[0])
    blended = np.array([blend(target) for target in chunk])
    assert blended[:, 1, 0].tolist() == [40, 70, 100, 130, 140, 150]
    assert (blended[..., 6] == chunk[..., 6]).all()
