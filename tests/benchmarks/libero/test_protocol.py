"""Our environment against LIBERO's own, driven the way the published evaluations drive it."""

from contextlib import closing

import gymnasium as gym
import numpy as np
import pytest

from benchmarks.libero import ENV_ID
from benchmarks.libero.loading import load_task
from benchmarks.libero.stock import StockLibero, images_of
from benchmarks.libero.tasks import TASKS

pytestmark = pytest.mark.libero


def state_of(raw):
    from robosuite.utils.transform_utils import quat2axisangle

    parts = raw["robot0_eef_pos"], quat2axisangle(raw["robot0_eef_quat"]), raw["robot0_gripper_qpos"]
    return np.concatenate(parts).astype(np.float32)


def test_physics_is_bit_identical_through_a_whole_pick_and_place(env):
    env.reset(seed=4)  # First, because robosuite frees its buffers in whichever GL context drew last.
    with closing(StockLibero("object/0", use_camera_obs=False)) as stock:
        stock.reset(4)
        script, terminated = env.demonstrator(4), False
        while not terminated:
            action = script()
            observation, _, terminated, truncated, _ = env.step(action)
            raw, _, done, _ = stock.step(action.tolist())
            np.testing.assert_array_equal(env._scene.data.qpos, stock.env.sim.data.qpos)
            np.testing.assert_array_equal(observation["state"], state_of(raw))
            assert (terminated, truncated) == (done, False)


def test_default_images_are_pixel_identical_and_fast_ones_are_close():
    task, seed, actions = "goal/0", 53, np.random.default_rng(0).uniform(-1, 1, (3, 7))
    with closing(StockLibero(task)) as stock:
        raws = [stock.reset(seed), *(stock.step(action)[0] for action in actions)]

    with gym.make(ENV_ID, task=task) as env:
        env.reset(seed=1)  # A soft reset after another episode must still equal LIBERO's hard one.
        observations = [env.reset(seed=seed)[0], *(env.step(action)[0] for action in actions)]
    for observation, raw in zip(observations, raws, strict=True):
        np.testing.assert_equal(observation["images"], images_of(raw, 224))
        np.testing.assert_array_equal(observation["state"], state_of(raw))

    with gym.make(ENV_ID, task=task, fast_images=True) as env:
        fast = env.reset(seed=seed)[0]["images"]
    for name, image in images_of(raws[0], 64).items():
        assert np.abs(fast[name].astype(int) - image).mean() < 15


def test_fresh_placements_on_a_fixture_match_a_hard_reset():
    files, seed = load_task("spatial/7"), 4_000_000_001  # The bowl starts on the stove.
    from libero.libero.envs.env_wrapper import ControlEnv

    with closing(ControlEnv(files.problem, use_camera_obs=False, has_offscreen_renderer=False)) as stock:
        stock.seed(seed)
        stock.reset()
        for _ in range(10):
            stock.step([0.0] * 6 + [-1.0])
        expected = stock.sim.data.qpos.copy()
    with gym.make(ENV_ID, task="spatial/7", fast_images=True) as env:
        env.reset(seed=0)
        env.reset(seed=seed)
        np.testing.assert_allclose(env.unwrapped._scene.data.qpos[9:], expected[9:], atol=1e-4)  # Past the arm.


@pytest.mark.parametrize("task", TASKS)
def test_every_task_resets_and_steps(task):
    with gym.make(ENV_ID, task=task, fast_images=True) as env:
        before, _ = env.reset(seed=0)
        after, _, terminated, truncated, _ = env.step(np.array([0, 0, 1, 0, 0, 0, -1]))
        assert after in env.observation_space and not (terminated or truncated)
    assert after["state"][2] > before["state"][2]
    assert all(image.std() > 5 for image in after["images"].values())
    assert " " in after["prompt"] and "_" not in after["prompt"]  # An instruction, not the task's name.
