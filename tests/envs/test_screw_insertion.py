import gymnasium as gym
import numpy as np
import pytest
from scripted import aiming_off, finish

from dreamavoid_gym import BUILTIN_TASKS
from dreamavoid_gym.envs import piperx
from dreamavoid_gym.envs.screw_insertion import HOLE_RADIUS, LOST_PIVOT, LOST_SLIDE, SEATED_DEPTH
from dreamavoid_gym.envs.teleoperator import action_of


@pytest.fixture
def env():
    with gym.make(BUILTIN_TASKS["screw"]) as env:
        env.unwrapped.cameras_on = False
        env.reset(seed=0)
        yield env


def play_until_height(env, script, height):
    while (info := env.step(script())[4])["geometry"][2] > height:
        assert not info["failed"]
    return info


def test_the_grasp_moves_the_tip_by_more_than_the_hole_forgives(env):
    task, offsets = env.unwrapped, []
    for seed in range(10):
        env.reset(seed=seed)
        offsets.append(np.hypot(*(task.data.body("screw").xpos - task.data.site("right_tool").xpos)[:2]))
    assert max(offsets) > HOLE_RADIUS


def test_an_exact_motion_succeeds_and_latches_the_contact_at_the_lid(env):
    script = aiming_off(env, (0, 0))
    assert not play_until_height(env, script, 0.002)["contacts"][0]
    assert play_until_height(env, script, 0)["contacts"][0]
    reward, _, info = finish(env, script)
    assert reward == 1 and info["geometry"][2] < -SEATED_DEPTH


@pytest.mark.parametrize("offset", [(0.001, 0), (0, -0.001)])
def test_the_edge_guides_a_near_miss_in(env, offset):
    script = aiming_off(env, offset)
    assert np.hypot(*play_until_height(env, script, 0.001)["geometry"][:2]) > 0.0007
    assert finish(env, script)[0] == 1


@pytest.mark.parametrize("offset", [(0.0025, 0), (0, -0.0025), (0.002, 0.002), (0.015, 0)])
def test_a_caught_tip_pushes_the_head_up_the_fingers(env, offset):
    reward, terminated, info = finish(env, aiming_off(env, offset))
    assert (reward, terminated, info["failed"], info["contacts"][0]) == (0, True, True, True)
    assert info["geometry"][2] > -0.0005 and info["geometry"][5] > LOST_SLIDE / 2


def test_moving_sideways_with_the_tip_in_the_hole_pivots_the_screw(env):
    play_until_height(env, aiming_off(env, (0, 0)), -0.002)
    left, right = piperx.to_tool_space(env.unwrapped.data.ctrl).reshape(2, 7)

    def drag():
        right[0] += 0.0005
        return action_of(left, right)

    info = finish(env, drag)[2]
    assert info["failed"] and abs(info["geometry"][6]) > LOST_PIVOT


def test_a_screw_dropped_into_the_hole_is_lost(env):
    play_until_height(env, aiming_off(env, (0, 0)), 0)
    command = env.unwrapped.data.ctrl.copy()
    command[13] = piperx.GRIPPER_STROKE
    reward, _, info = finish(env, lambda: command)
    assert reward == 0 and info["failed"]
