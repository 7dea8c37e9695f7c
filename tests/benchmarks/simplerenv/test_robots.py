import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from benchmarks.simplerenv.robots import ROBOTS


@pytest.mark.parametrize("angles", [[0, 0, 0], [0.3, -0.2, 1.1]])
def test_the_widowx_gives_euler_angles_from_pointing_down_a_pad_and_its_opening(angles):
    x, y, z, w = (Rotation.from_euler("xyz", angles) * Rotation.from_euler("y", np.pi / 2)).as_quat()
    state = ROBOTS["bridge"].senses(np.array([1, 2, 3, w, x, y, z, 0.25]), "")["state"]
    assert state == pytest.approx([1, 2, 3, *angles, 0, 0.25], abs=1e-6)


def test_the_google_robot_gives_a_quaternion_with_w_last_and_its_closedness():
    state = ROBOTS["fractal"].senses(np.array([1, 2, 3, 0.5, 0.1, 0.7, -0.5, 0.25]), "")["state"]
    assert state == pytest.approx([1, 2, 3, 0.1, 0.7, -0.5, 0.5, 0.75])


def test_the_widowx_gripper_opens_only_above_a_half():
    assert list(map(ROBOTS["bridge"].new_gripper(), [0, 0.5, 0.51, 1, 0])) == [-1, -1, 1, 1, -1]


def test_the_google_gripper_repeats_a_decided_change_for_fifteen_steps():
    commands = list(map(ROBOTS["fractal"].new_gripper(), [0.25, 0.75, 0.125, *[1] * 15, 0]))
    assert commands == [0.5, -0.5, *[0.75] * 15, -1, -1]
