import random
import sys
from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest
from mini_robotwin import SHADES, Task

from dreamavoid_gym.errors import DreamAvoidError

STILL, GOAL = np.zeros(14), np.ones(14)


def test_an_observation_has_each_camera_and_the_commanded_joints_left_first(mini):
    env = mini.make()
    env.reset(seed=0)
    action = np.arange(14, dtype=np.float32) / 20
    observation = env.step(action)[0]
    assert observation in env.observation_space
    assert np.array_equal(observation["state"], action)
    assert {name: image[0, 0, 0] for name, image in observation["images"].items()} == {
        "cam_high": SHADES["head_camera"],
        "cam_left_wrist": SHADES["left_camera"],
        "cam_right_wrist": SHADES["right_camera"],
    }


def test_each_episode_starts_in_its_own_scene_and_not_where_the_expert_ended(mini):
    env = mini.make()
    states = [env.reset(seed=seed)[0]["state"] for seed in range(3)]
    assert [state[0] for state in states] == [0, 0, 0]
    assert [state[1] for state in states] == [np.float32(np.random.RandomState(100000 + k).rand()) for k in range(3)]


def test_the_prompt_is_an_unseen_instruction_for_the_scene_and_repeats(mini):
    env = mini.make()
    first, other, again = (env.reset(seed=seed)[0]["prompt"] for seed in (0, 1, 0))
    assert first == again and first.startswith("unseen thing100000 ") and other.startswith("unseen thing100001 ")


@pytest.mark.parametrize(("task", "limit"), [("short", 30), ("long", 60)])
def test_each_task_has_its_own_step_limit(mini, task, limit):
    env = mini.make(task)
    env.reset(seed=0)
    env.cameras_on = False
    assert [env.step(STILL)[2:4] for _ in range(limit)] == [(False, False)] * (limit - 1) + [(False, True)]
    assert env._scene.task.step_lim == limit
    assert len(mini.events("draw")) == 3


def test_a_success_on_the_last_step_counts_and_does_not_outlive_its_episode(mini):
    env = mini.make()
    env.reset(seed=0)
    env.cameras_on = False
    *_, (_, reward, terminated, truncated, info) = map(env.step, [STILL] * 29 + [GOAL])
    assert (reward, terminated, truncated, info["is_success"]) == (1, True, False, True)
    assert not env.reset(seed=0)[1]["is_success"]


def test_a_cached_scene_keeps_what_the_expert_leaves_for_the_success_rule(mini):
    first, second = mini.make(), mini.make()
    first.reset(seed=0), second.reset(seed=0)
    script = second.demonstrator(0)
    assert [second.step(script())[2] for _ in range(2)] == [False, True]
    assert second._scene.task.arm_tag == first._scene.task.arm_tag
    assert mini.events("expert") == [100000]


def test_a_restored_state_has_its_scene_its_joints_and_its_step_count(mini):
    env = mini.make()
    env.reset(seed=1)
    env.cameras_on = False
    *_, (before, *_) = map(env.step, [GOAL / 2] * 29)
    saved = env.save_state()
    env.reset(seed=0), env.step(GOAL), env.restore_state(saved)
    assert np.array_equal(env.observe()["state"], before["state"]) and env.observe()["prompt"] == before["prompt"]
    assert env.step(STILL)[2:] == (False, True, {"is_success": False, "scene_seed": 100001})
    with pytest.raises(DreamAvoidError, match="saved in short"):
        mini.make("long").restore_state(saved)


def test_robotwin_keeps_neither_the_working_folder_nor_stdout_nor_the_generators(mini, capsys):
    def process():
        return Path.cwd(), random.getstate(), np.random.get_state()[1].tolist(), str(mini.root) in sys.path

    before, env = process(), mini.make()
    env.reset(seed=0), env.step(STILL)
    assert process() == before and not capsys.readouterr().out


@pytest.mark.parametrize(("options", "shader"), [({}, "rt"), ({"raster": True}, "default")])
def test_images_are_ray_traced_unless_asked(mini, options, shader):
    env = mini.make(**options)
    env.reset(seed=0)
    assert mini.shaders[-1] == shader
    assert env.describe()["renderer"].startswith("raster" if options else "ray tracing")


def test_a_broken_move_timer_is_raised_though_robotwin_would_hide_it(mini, monkeypatch):
    monkeypatch.setattr(Task, "time_move", lambda *_, **__: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        mini.make().reset(seed=0)


def test_bad_actions_never_reach_the_simulator(mini):
    env = mini.make()
    with pytest.raises(gym.error.ResetNeeded):
        env.step(STILL)
    env.reset(seed=0)
    for action in (np.zeros(7), np.zeros((1, 14)), np.full(14, np.nan)):
        with pytest.raises(ValueError, match="14 finite numbers"):
            env.step(action)
    assert env.save_state().actions == ()
