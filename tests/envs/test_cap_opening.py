import numpy as np
import pytest

from dreamavoid_gym.envs import cap_opening, piperx

GAP, LIFT, SLIP = 5, 6, 7


@pytest.fixture(scope="module")
def spray():
    with cap_opening.CapOpening() as env:
        env.cameras_on = False
        yield env


def attempt(env, misjudged=(0, 0, 0), change=lambda action: None):
    """Run a demonstrator whose aim is off by just `misjudged`, in the bottle's frame; return every step's info."""
    infos = [env.reset(seed=0)[1]]
    script = env.demonstrator(0)
    script._right._aim_error = np.zeros(4)
    script._remaining_motion = lambda: env._remaining_motion() + env._bottle.xmat.reshape(3, 3) @ misjudged
    while len(infos) < 150 and not (infos[-1]["is_success"] or infos[-1]["failed"]):
        action = script()
        change(action)
        infos.append(env.step(action)[4])
    return infos


def test_an_exact_grasp_opens_the_cap_within_a_second_of_the_contact(spray):
    spray.reset(seed=0)
    start = spray._bottle.xpos.copy()
    infos = attempt(spray)
    assert infos[-1]["is_success"] and infos[-1]["geometry"][LIFT] > cap_opening.OPEN_LIFT
    assert 0 < sum(info["contacts"][0] for info in infos) <= 30
    assert np.linalg.norm(spray._bottle.xpos - start) > 0.04  # The left arm carried it.


def test_a_shallow_grasp_slips_off_the_dome(spray):
    end = attempt(spray, (0, 0, 0.0035))[-1]
    assert end["failed"] and end["contacts"][0]
    assert end["geometry"][GAP] < 0.016 and end["geometry"][LIFT] < 0.001


def test_an_off_centre_grasp_slips_off_the_side(spray):
    end = attempt(spray, (0.009, 0.011, 0))[-1]
    assert end["failed"] and end["contacts"][0]
    assert end["geometry"][GAP] < 0.016 and end["geometry"][LIFT] < 0.001


@pytest.mark.parametrize(("misjudged", "sensor"), [((0, 0, -0.005), 0), ((0.011, -0.009, 0), 1)])
def test_a_finger_on_the_shoulder_or_the_caps_top_crushes_the_pump(spray, misjudged, sensor):
    end = attempt(spray, misjudged)[-1]
    assert end["failed"] and end["contacts"][0]
    assert spray.data.sensordata[sensor] > cap_opening.CRUSHING_FORCE


def test_a_weak_left_grip_loses_the_bottle_to_the_pull(spray):
    def relax(action):
        action[6] = 0.028  # A 4 N squeeze carries the bottle, but is no match for the snap.

    end = attempt(spray, change=relax)[-1]
    assert end["failed"] and end["contacts"][0]
    assert end["geometry"][SLIP] > cap_opening.LOST_GRIP and end["geometry"][LIFT] < cap_opening.OPEN_LIFT / 2


def test_the_cap_stays_on_unless_the_right_gripper_closes(spray):
    def stay_open(action):
        action[13] = 0.026

    end = attempt(spray, change=stay_open)[-1]
    assert not (end["is_success"] or end["failed"])
    assert abs(end["geometry"][LIFT]) < 1e-4


def test_only_friction_holds_the_bottle(spray):
    def let_go(action):
        action[6] = piperx.GRIPPER_STROKE

    end = attempt(spray, change=let_go)[-1]
    assert end["failed"] and not end["contacts"][0]
