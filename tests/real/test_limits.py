from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from real import Hold, load_config
from real.config import Control
from real.config_file import EXAMPLE
from real.limits import Limits
from real.units import from_wire

LIMITS = Limits(load_config(EXAMPLE))
LOW, HIGH = 1000 * np.array([[-150, 0, -170, -89, -89, -120, 0], [150, 180, 0, 89, 89, 120, 70]])
CAP = [3000] * 6 + [5000]
MIDDLE = np.tile((LOW + HIGH) // 2, (2, 1))

poses = arrays(float, (2, 7), elements=st.floats(0, 1) | st.sampled_from([0.0, 1.0])).map(
    lambda share: np.rint(LOW + share * (HIGH - LOW)).astype(int)
)


@given(poses, arrays(float, (2, 7), elements=st.floats(-1e6, 1e6)))
def test_a_step_is_whole_within_the_limits_and_the_cap_and_never_overshoots(last, target):
    command = LIMITS.step(target, last)
    assert command.dtype.kind == "i"
    assert ((command >= LOW) & (command <= HIGH) & (np.abs(command - last) <= CAP)).all()
    assert (np.abs(command - last) <= np.abs(target - last) + 0.5).all()


@given(poses, arrays(float, (2, 7), elements=st.floats(-9000, 9000)), st.integers(0, 13), st.floats())
def test_any_action_is_refused_or_comes_out_safe(last, move, index, wild):
    action = from_wire(last + move)
    assert np.abs(LIMITS.target(action, last) - np.clip(last + move, LOW, HIGH)).max() <= 0.501
    action[index] = wild
    try:
        target = LIMITS.target(action, last)
    except Hold:
        return
    assert ((target >= LOW) & (target <= HIGH)).all()
    assert np.abs(target - last)[:, :6].max() <= 30_000


@given(poses, poses, st.floats(0.5, 6), st.floats(0.5, 20))
def test_whatever_the_caps_steps_reach_the_target_and_never_turn_back(start, target, degrees, millimetres):
    limits = Limits(replace(load_config(EXAMPLE), control=Control(degrees, millimetres)))
    cap = np.rint(1000 * np.array([*[degrees] * 6, millimetres]))
    path = [start]
    for _ in range(int(np.max(np.abs(target - start) / (cap - 1))) + 2):
        path.append(limits.step(target, path[-1]))
    moves = np.diff(path, axis=0)
    assert (path[-1] == target).all()
    assert (np.abs(moves) <= cap).all() and (moves * np.sign(target - start) >= 0).all()


def test_a_capped_move_keeps_its_direction_and_a_small_one_is_untouched():
    move = np.array([[12_000, 6000, 0, 0, 0, 0, 20_000], [-4000, 0, 0, 0, 0, 0, -1000]])
    assert (LIMITS.step(MIDDLE + move, MIDDLE) - MIDDLE).tolist() == [
        [3000, 1500, 0, 0, 0, 0, 5000],
        [-1000, 0, 0, 0, 0, 0, -1000],
    ]
    assert (LIMITS.step(MIDDLE + move / 10, MIDDLE) == MIDDLE + move / 10).all()


def test_the_limits_are_the_piperx_s_and_not_the_piper_s():
    last = MIDDLE + np.array([0, 0, 0, 85_000, 85_000, 0, 0])
    wanted = last + np.array([0, 0, 0, 10_000, 3000, 0, 0])  # A Piper's J4 goes to 100°, and its J5 to 70°.
    assert LIMITS.target(from_wire(wanted), last)[0, 3:5].tolist() == [89_000, 88_000]


@pytest.mark.parametrize(
    ("index", "value", "message"),
    [
        (9, np.nan, "right arm's J3 at nan°, which is not finite"),
        (0, np.radians(999), "left arm's J1 at 999°, far beyond"),
        (13, 1.0, "gripper at 1000 mm, far beyond"),
        (0, np.radians(31), "jump_degrees"),
    ],
)
def test_a_refusal_names_the_value(index, value, message):
    action = from_wire(MIDDLE)
    action[index] = value
    with pytest.raises(Hold, match=message):
        LIMITS.target(action, MIDDLE)


@pytest.mark.parametrize("action", [np.zeros(7), np.zeros((1, 14)), None, ["0"] * 14])
def test_an_action_of_another_form_is_refused(action):
    with pytest.raises(Hold, match="14 numbers"):
        LIMITS.target(action, MIDDLE)


def test_a_joint_that_rests_past_its_limit_never_starts_with_a_step_above_the_cap():
    resting = MIDDLE.copy()
    resting[1, 1] = -3000
    assert LIMITS.start(resting)[1, 1] == 0
    resting[1, 1] = -3001
    with pytest.raises(Hold, match=r"right arm's J2 .* by hand"):
        LIMITS.start(resting)
