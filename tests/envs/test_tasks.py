"""What holds for every built-in task."""

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env
from scripted import finish

from dreamavoid_gym import BUILTIN_TASKS


@pytest.fixture(params=BUILTIN_TASKS)
def env(request):
    with gym.make(BUILTIN_TASKS[request.param], render_mode="rgb_array") as env:
        env.unwrapped.cameras_on = False
        yield env


@pytest.mark.filterwarnings("ignore:.*symmetric and normalized")
def test_the_bare_env_passes_gymnasiums_checks(env):
    env.unwrapped.cameras_on = True
    check_env(env.unwrapped)
    observation, _ = env.reset(seed=0)
    assert set(observation["images"]) == {"front", "left_wrist", "right_wrist"}
    assert (observation["state"].shape, env.render().shape) == ((14,), (320, 640, 3))


def test_the_demonstrator_usually_succeeds_and_scenes_differ(env):
    starts, successes = [], 0
    for seed in range(10):
        _, first = env.reset(seed=seed)
        assert first["contacts"].tolist() == [False] * env.unwrapped.stages
        starts.append(first["geometry"])
        reward, _, last = finish(env, env.unwrapped.demonstrator(seed))
        assert last.keys() == {"is_success", "failed", "progress", "contacts", "geometry"}
        assert reward == last["is_success"] == (last["progress"] == 1)
        successes += last["is_success"] and last["contacts"].all() and not last["failed"]
    assert successes >= 7
    assert (np.std(starts, axis=0) > 0.005).sum() >= 2


def test_holding_still_ends_nothing(env):
    env.reset(seed=0)
    command = env.unwrapped.data.ctrl.copy()
    _, terminated, info = finish(env, lambda: command)
    assert not (terminated or info["contacts"].any())


def test_a_seed_fixes_the_whole_episode(env):
    ends = []
    for seed in (0, 1, 0):
        env.reset(seed=seed)
        ends.append((finish(env, env.unwrapped.demonstrator(seed)), env.unwrapped.observe()))
    np.testing.assert_equal(ends[0], ends[2])


def test_a_restored_state_replays_bit_for_bit_with_cameras_on_or_off(env):
    task = env.unwrapped
    env.reset(seed=0)
    script, saved, actions, steps = task.demonstrator(0), [], [], []
    while not (steps and any(steps[-1][2:4])):
        task.cameras_on = len(steps) % 20 == 0
        saved.append(task.save_state())
        actions.append(script())
        steps.append(env.step(actions[-1]))
    for start in (len(steps) // 3, len(steps) - 2):  # The later one has made its contacts.
        env.reset(seed=9)
        task.restore_state(saved[start])
        for index in range(start, len(steps)):
            task.cameras_on = index % 20 == 10
            observation, *rest = task.step(actions[index])
            assert ("images" in observation) == task.cameras_on
            observation.pop("images", None)
            np.testing.assert_equal((task.observe() if index % 20 == 0 else observation, *rest), steps[index])


def test_closing_or_dropping_one_env_leaves_anothers_images_alone(env):
    before = env.reset(seed=0)[0]["images"]
    closed, dropped = gym.make(env.spec), gym.make(env.spec)
    closed.reset(seed=1), dropped.reset(seed=1), env.reset(seed=0)
    closed.close(), closed.close(), env.reset(seed=0)
    del dropped
    np.testing.assert_equal(env.reset(seed=0)[0]["images"], before)


@pytest.mark.parametrize("action", [np.full(14, np.nan), np.zeros(7)])
def test_a_bad_action_is_refused(env, action):
    with pytest.raises(ValueError, match="14 finite numbers"):
        env.unwrapped.step(action)
