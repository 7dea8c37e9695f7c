import gymnasium as gym
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env

from dreamavoid_gym.envs import piperx


def finish(env, next_action):
    while True:
        _, reward, terminated, truncated, info = env.step(next_action())
        if terminated or truncated:
            return reward, terminated, info


@pytest.mark.filterwarnings("ignore:.*symmetric and normalized")
def test_the_bare_env_passes_gymnasiums_checks(plug_id):
    with gym.make(plug_id, render_mode="rgb_array") as env:
        check_env(env.unwrapped)
        observation, _ = env.reset(seed=0)
        assert set(observation["images"]) == {"front", "left_wrist", "right_wrist"}
        assert (observation["state"].shape, env.render().shape) == ((14,), (320, 640, 3))


def test_the_demonstrator_usually_succeeds_and_scenes_differ(plug):
    starts, rewards = [], []
    for seed in range(10):
        starts.append(plug.reset(seed=seed)[1]["geometry"])
        rewards.append(finish(plug, plug.unwrapped.demonstrator(seed))[0])
    assert sum(rewards) >= 8
    assert (np.std(starts, axis=0)[[0, 1, 3, 5]] > 0.005).all()


def test_missing_the_slots_by_3_mm_ruins_the_charger(plug):
    plug.reset(seed=0)
    script = plug.unwrapped.demonstrator(0)
    remaining = script._remaining_motion
    script._remaining_motion = lambda: remaining() + np.array([0.003, 0, 0, 0])
    reward, terminated, info = finish(plug, script)
    assert (reward, terminated, info["failed"], info["contacts"][0]) == (0, True, True, True)
    assert info["geometry"][2] > -0.001  # The socket's face stopped the pins.


def test_only_friction_holds_the_charger(plug):
    plug.reset(seed=0)
    command = plug.unwrapped.data.ctrl.copy()
    _, terminated, info = finish(plug, lambda: command)
    assert not (terminated or info["failed"])
    plug.reset(seed=0)
    command[13] = piperx.GRIPPER_STROKE
    assert finish(plug, lambda: command)[2]["failed"]


def test_a_restored_state_replays_bit_for_bit_with_cameras_on_or_off(plug):
    env = plug.unwrapped
    env.reset(seed=0)
    script = env.demonstrator(0)
    for _ in range(60):
        env.step(script())
    saved, actions, steps = env.save_state(), [], []
    while not (steps and steps[-1][2]):
        actions.append(script())
        steps.append(env.step(actions[-1]))
    env.reset(seed=9)
    env.restore_state(saved)
    for index, (action, expected) in enumerate(zip(actions, steps, strict=True)):
        env.cameras_on = index % 5 == 0
        observation, *rest = env.step(action)
        assert ("images" in observation) == env.cameras_on
        np.testing.assert_equal((env.observe(), *rest), expected)


def test_closing_or_dropping_one_env_leaves_anothers_images_alone(plug, plug_id):
    before = plug.reset(seed=0)[0]["images"]
    closed, dropped = gym.make(plug_id), gym.make(plug_id)
    closed.reset(seed=1), dropped.reset(seed=1), plug.reset(seed=0)
    closed.close(), closed.close(), plug.reset(seed=0)
    del dropped
    np.testing.assert_equal(plug.reset(seed=0)[0]["images"], before)


@pytest.mark.parametrize("action", [np.full(14, np.nan), np.zeros(7)])
def test_a_bad_action_is_refused(plug, action):
    plug.reset(seed=0)
    with pytest.raises(ValueError, match="14 finite values"):
        plug.unwrapped.step(action)
