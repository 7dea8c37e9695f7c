import gymnasium as gym
import numpy as np
import pytest

from benchmarks.libero import ENV_ID
from dreamavoid_gym.seeds import TEST_SEED_LIMIT

pytestmark = pytest.mark.libero


def finish(env, script):
    infos, over = [], False
    while not over:
        action = script()
        assert action in env.action_space
        _, _, terminated, truncated, info = env.step(action)
        infos.append(info)
        over = terminated or truncated
    return {key: np.array([info[key] for info in infos]) for key in infos[0]}


@pytest.mark.parametrize("seed", [0, 1, TEST_SEED_LIMIT, TEST_SEED_LIMIT + 1])
def test_it_succeeds_quickly_and_the_signals_follow(env, seed):
    _, first = env.reset(seed=seed)
    assert first["progress"] == 0 and not first["contacts"].any()
    infos = finish(env, env.demonstrator(seed))
    steps = len(infos["is_success"])
    assert steps < 120 and infos["is_success"].tolist() == [False] * (steps - 1) + [True]
    assert not infos["failed"].any()
    assert infos["progress"][-1] == 1 and np.diff(infos["progress"]).min() > -0.05
    grasp, drop = infos["contacts"].argmax(axis=0)
    assert 10 < grasp < drop - 20 and infos["contacts"][grasp:, 0].all() and infos["contacts"][drop:, 1].all()
    assert np.linalg.norm(infos["geometry"][grasp, :3]) < 0.04
    assert np.linalg.norm(infos["geometry"][-1, 3:5]) < 0.06


def test_its_noise_follows_its_seed(env):
    env.reset(seed=0)
    assert env.demonstrator(1)().tolist() == env.demonstrator(1)().tolist() != env.demonstrator(2)().tolist()


def test_a_new_script_takes_over_after_the_item_is_dropped(env):
    env.reset(seed=0)
    script = env.demonstrator(0)
    for _ in range(40):
        info = env.step(script())[4]
    assert info["progress"] >= 0.5
    for _ in range(12):
        info = env.step(np.array([0, 0, 0.5, 0, 0, 0, -1]))[4]
    assert info["progress"] < 0.5
    assert finish(env, env.demonstrator(1))["is_success"][-1]


@pytest.mark.parametrize("task", ["object/6", "object/7"], ids=["flattest", "carton"])
def test_it_handles_other_shapes(task):
    with gym.make(ENV_ID, task=task, fast_images=True) as env:
        env.unwrapped.cameras_on = False
        env.reset(seed=0)
        infos = finish(env, env.unwrapped.demonstrator(0))
    assert infos["is_success"][-1] and len(infos["is_success"]) < 130
