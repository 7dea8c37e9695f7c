"""The protocol, around a scene that only takes notes."""

import numpy as np
import pytest

from benchmarks.simplerenv import ENV_ID
from benchmarks.simplerenv.robots import INSTRUCTION_KEY
from dreamavoid_gym import DreamAvoidError
from dreamavoid_gym.evaluation.outcome import run_episode
from dreamavoid_gym.evaluation.setup import Setup, Task
from dreamavoid_gym.policies.callable import CallablePolicy
from dreamavoid_gym.seeds import is_test_seed

pytestmark = pytest.mark.usefixtures("no_simulator")
CLOSE, OPEN = np.zeros(7), np.eye(7)[6]


@pytest.fixture
def setup():
    made = Setup(Task("cubes", ENV_ID, {"task": "bridge/stack_cube"}), "python:idle", None)
    made.policy = CallablePolicy(lambda observation: np.zeros((8, 7)), replan=4)
    return made


@pytest.mark.parametrize(
    ("task", "key", "shape"),
    [("bridge/stack_cube", "video.image_0", (256, 256, 3)), ("fractal/move_near", "video.image", (256, 320, 3))],
)
def test_the_image_has_groots_name_and_size(make, task, key, shape):
    env = make(task)
    observation, _ = env.reset(seed=0)
    assert observation[key].shape == shape
    assert observation in env.observation_space


def test_the_prompt_is_the_episodes_instruction_and_not_the_tasks_name(make):
    env = make("fractal/pick_object")
    assert [env.reset(seed=seed)[0][INSTRUCTION_KEY] for seed in (3, 4)] == ["pick thing 3", "pick thing 4"]


def test_each_episode_starts_from_its_own_seed_however_many_there_are(setup):
    setup.env.unwrapped._scene.successes = [1]
    for seed in range(70):
        run_episode(setup, "base", seed)
    assert setup.env.unwrapped._scene.seeds == list(range(70))


def test_a_reset_without_a_seed_is_new_each_time_and_never_a_test(make):
    env = make("bridge/stack_cube")
    for seed in (0, None, None):
        env.reset(seed=seed)
    assert len(set(env._scene.seeds)) == 3
    assert not any(map(is_test_seed, env._scene.seeds[1:]))


def test_a_sticky_gripper_does_not_outlast_its_episode(make):
    env = make("fractal/move_near")
    for action, command in ((CLOSE, 1), (OPEN, -1)):
        env.reset(seed=0)
        env.step(action)
        assert env._scene.commands[0][6] == command


def test_an_episode_lasts_300_steps_and_draws_only_for_the_policy(setup):
    result = run_episode(setup, "base", 0)
    assert (result.success, result.steps, setup.env.unwrapped._scene.pictures) == (False, 300, 1 + 300 // 4)


@pytest.mark.parametrize("step", [6, 300])
def test_a_success_counts_at_any_step_even_if_it_would_not_last(setup, step):
    setup.env.unwrapped._scene.successes = [step]
    result = run_episode(setup, "base", 0)
    assert (result.success, result.steps) == (True, step)


def test_a_simulators_exception_is_an_error_and_not_a_failure(setup):
    setup.env.unwrapped._scene.step = lambda action: 1 / 0
    result = run_episode(setup, "base", 0)
    assert result.success is None
    assert "ZeroDivisionError" in result.error


@pytest.mark.parametrize("action", [np.zeros(6), np.full(7, np.nan)])
def test_a_bad_action_never_reaches_the_simulator(make, action):
    env = make("bridge/stack_cube")
    env.reset(seed=0)
    with pytest.raises(ValueError, match="7 finite numbers"):
        env.step(action)
    assert not env._scene.commands


def test_restoring_brings_back_the_gripper_and_the_clock_in_the_same_task_only(make):
    env = make("fractal/move_near", max_steps=2)
    env.reset(seed=5)
    env.step(CLOSE)
    saved = env.save_state()
    env.reset(seed=6)
    env.restore_state(saved)
    assert env.step(OPEN)[3]
    assert (env._scene.seeds[-1], env._scene.commands[-1][6]) == (5, 1)
    with pytest.raises(DreamAvoidError, match="was saved in fractal/move_near"):
        make("bridge/stack_cube").restore_state(saved)
