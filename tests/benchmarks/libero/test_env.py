import weakref

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env
from manual import examples

from benchmarks.libero import ENV_ID
from dreamavoid_gym.errors import DreamAvoidError
from dreamavoid_gym.seeds import TEST_SEED_LIMIT
from dreamavoid_gym.simulator import Branchable, Demonstrated, LazyCameras

pytestmark = pytest.mark.libero
same = np.testing.assert_equal


def wander(seed, steps):
    return np.random.default_rng(seed).uniform(-1, 1, (steps, 7)).astype(np.float32)


def play(env, actions):
    return [env.step(action) for action in actions], env.observe()


def test_gymnasium_accepts_it(env):
    env.cameras_on = True
    check_env(env)
    assert all(isinstance(env, protocol) for protocol in (Branchable, Demonstrated, LazyCameras))


def test_reset_always_draws_and_gives_the_instruction(env):
    observation, _ = env.reset(seed=0)
    assert observation in env.observation_space
    assert observation["prompt"] == "pick up the alphabet soup and place it in the basket"
    assert observation["images"]["wrist"].shape == (64, 64, 3)
    assert env.render().shape == (256, 256, 3)
    assert set(env.step(np.zeros(7))[0]) == {"state", "prompt"}


@pytest.mark.parametrize("seed", [3, TEST_SEED_LIMIT + 3])
def test_an_episode_ignores_earlier_episodes_and_the_cameras(env, seed):
    start = env.reset(seed=seed)
    blind, last = play(env, wander(0, 12))
    env.reset(seed=8)
    play(env, np.ones((9, 7)))  # Ends with the fingers shut, which a plain soft reset would remember.

    env.cameras_on = True
    same(env.reset(seed=seed), start)
    seeing, _ = play(env, wander(0, 12))
    same(seeing[-1][0], last)
    for observation, *_ in seeing:
        del observation["images"]
    same(seeing, blind)


def test_test_seeds_cycle_through_the_official_states_and_training_seeds_avoid_them(env):
    def start(seed):
        return env.reset(seed=seed)[1]["geometry"].tobytes()

    official = [start(seed) for seed in range(50)]
    assert len(set(official)) == 50
    assert [start(57), start(TEST_SEED_LIMIT - 1)] == [official[7], official[49]]
    fresh = {start(seed) for seed in [*range(TEST_SEED_LIMIT, TEST_SEED_LIMIT + 10), None, None]}
    assert len(fresh - set(official)) == 12


def test_training_starts_vary_the_arm_as_official_ones_do(env):
    def spread(first):
        return np.linalg.norm(np.std([env.reset(seed=first + i)[0]["state"][:3] for i in range(20)], axis=0))

    assert spread(TEST_SEED_LIMIT) == pytest.approx(spread(0), rel=0.4)


def test_a_branch_repeats_exactly_even_from_another_episode(env):
    env.reset(seed=1)
    script = env.demonstrator(1)
    while not env.step(script())[4]["contacts"][0]:
        pass
    actions = 0.5 * wander(1, 12)
    actions[:4, 3:6] = 0  # The controller then keeps its earlier orientation goal.
    saved, seen, advice = env.save_state(), env.observe(), env.demonstrator(5)()
    expected = play(env, actions)
    for seed in (None, 2):
        if seed is not None:
            env.reset(seed=seed)
        env.restore_state(saved)
        same((env.observe(), env.demonstrator(5)()), (seen, advice))
        same(play(env, actions), expected)


def test_the_step_limit_truncates_and_is_restored_with_the_state(env):
    env.reset(seed=0)
    steps, _ = play(env, np.zeros((278, 7)))
    assert not any(terminated or truncated for _, _, terminated, truncated, _ in steps)
    saved = env.save_state()
    for _ in range(2):
        assert [env.step(np.zeros(7))[2:4] for _ in range(2)] == [(False, False), (False, True)]
        env.restore_state(saved)


def test_actions_are_clipped_and_bad_ones_change_nothing(env):
    env.reset(seed=0)
    expected = env.step(np.ones(7))
    env.reset(seed=0)
    for bad in (np.full(7, np.nan), [0] * 6 + [np.inf], np.zeros(6), np.zeros((1, 7))):
        with pytest.raises(ValueError, match="7 finite numbers"):
            env.step(bad)
    same(env.step(np.full(7, 30.0)), expected)


def test_the_global_generator_is_left_alone(env):
    before = np.random.get_state()
    env.reset(seed=TEST_SEED_LIMIT)
    env.step(env.demonstrator(0)())
    same(np.random.get_state(), before)


@pytest.mark.parametrize("error", [KeyboardInterrupt, RuntimeError])
def test_an_interrupted_reset_raises_and_leaves_no_half_episode(env, monkeypatch, error):
    def interrupt():
        raise error

    monkeypatch.setattr(env._scene.libero.placement_initializer, "sample", interrupt)
    with pytest.raises(error):
        env.reset(seed=0)
    with pytest.raises(gym.error.ResetNeeded):
        env.step(np.zeros(7))


def test_an_item_out_of_reach_is_a_failure(env):
    env.reset(seed=0)
    assert not env.step(np.zeros(7))[4]["failed"]
    env._scene.data.joint("alphabet_soup_1_joint0").qpos[0] = 0.8
    assert env.step(np.zeros(7))[4]["failed"]


def test_another_suite_has_no_script_and_does_not_disturb_this_env(env):
    expected = env.reset(seed=0)[0]
    with gym.make(ENV_ID, task="goal/7", fast_images=True) as made:
        other = made.unwrapped
        simulator = weakref.ref(other._scene.libero)
        assert other.reset(seed=0)[1] == {"is_success": False}
        assert not hasattr(other, "demonstrator")
        with pytest.raises(DreamAvoidError, match="saved in object/0"):
            other.restore_state(env.save_state())

        saved, seen = other.save_state(), other.observe()
        other.reset(seed=1)  # Moves the cabinet and the stove.
        other._scene.data.joint("flat_stove_1_button").qpos = 1.0
        assert other.step(np.zeros(7))[1:4] == (1.0, True, False)
        other.restore_state(saved)
        same(other.observe(), seen)
        assert not other.step(np.zeros(7))[2]
        same(env.observe(), expected)
    same(env.observe(), expected)
    assert simulator() is None
    with pytest.raises(gym.error.ClosedEnvironmentError):
        other.observe()


def test_the_manuals_example_runs():
    exec("".join(examples("docs/libero.md")), scope := {})
    with scope["env"] as env:
        assert scope["obs"] in env.observation_space
