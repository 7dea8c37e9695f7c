import numpy as np
from scripted import aiming_off, finish

from dreamavoid_gym.envs import piperx


def test_the_socket_and_the_grasp_vary(plug):
    starts = [plug.reset(seed=seed)[1]["geometry"] for seed in range(10)]
    assert (np.std(starts, axis=0)[[0, 1, 3, 5]] > 0.005).all()


def test_missing_the_slots_by_3_mm_ruins_the_charger(plug):
    plug.reset(seed=0)
    reward, terminated, info = finish(plug, aiming_off(plug, (0.003, 0)))
    assert (reward, terminated, info["failed"], info["contacts"][0]) == (0, True, True, True)
    assert info["geometry"][2] > -0.001  # The socket's face stopped the pins.


def test_only_friction_holds_the_charger(plug):
    plug.reset(seed=0)
    command = plug.unwrapped.data.ctrl.copy()
    command[13] = piperx.GRIPPER_STROKE
    assert finish(plug, lambda: command)[2]["failed"]
