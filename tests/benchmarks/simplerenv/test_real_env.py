"""The env in the real simulator."""

import importlib
import os
import runpy
import shutil
from pathlib import Path

import numpy as np
import pytest
import simpler_policies as scripts
from gymnasium.utils.env_checker import data_equivalence
from manual import examples

from benchmarks.simplerenv import checks
from benchmarks.simplerenv.robots import INSTRUCTION_KEY, ROBOTS
from benchmarks.simplerenv.tasks import TASKS, simulator_name, suite_of
from dreamavoid_gym import DreamAvoidError
from dreamavoid_gym.seeds import learning_seeds

pytestmark = [pytest.mark.simplerenv, pytest.mark.usefixtures("checkout")]
ACTIONS = np.random.default_rng(0).uniform([-0.02] * 6 + [0], [0.02] * 6 + [1], (3, 7)).astype(np.float32)
SCRIPTS = {
    "bridge/stack_cube": scripts.stack,
    "fractal/pick_coke_can": scripts.pick,
    "fractal/close_drawer": scripts.shut,
}


def layout(env, seed):
    """Return the poses of the objects and the cabinet."""
    env._start(seed)
    simulator = env._scene.simulator
    things = [*simulator.get_actors(), *(each for each in simulator.get_articulations() if each.name == "cabinet")]
    return np.concatenate([thing.pose.to_transformation_matrix().ravel() for thing in things])


def follow(env, script, info, steps):
    env.cameras_on, seen = False, []
    for step in steps:
        observation, _, terminated, _, info = env.step(script(info, step))
        seen.append(info | observation)
        if terminated:
            break
    return seen


@pytest.mark.parametrize("task", TASKS)
def test_observations_equal_those_of_groots_own_wrapper(make, monkeypatch, task):
    if "GROOT_CHECKOUT" not in os.environ:
        pytest.skip("GROOT_CHECKOUT names no checkout")
    ours, robot = make(task), ROBOTS[suite_of(task)]
    published = type(ours._scene.simulator).__base__
    config = published._setup_prepackaged_env_init_config
    monkeypatch.setattr(published, config.__name__, lambda self: config(self) | {"shader_dir": "ibl"})
    groot = runpy.run_path(str(Path(os.environ["GROOT_CHECKOUT"], "gr00t/eval/sim/SimplerEnv/simpler_env.py")))
    kind = groot["WidowXBridgeEnv" if suite_of(task) == "bridge" else "GoogleFractalEnv"]
    theirs = kind(simulator_name(task), robot.image_size)
    np.random.seed(3)
    pairs = [
        (ours.reset(seed=3)[0], theirs._process_observation(theirs.env.reset(seed=3, options={"reconfigure": True})[0]))
    ]
    for action in ACTIONS:
        named = {f"action.{name}": action[[index]] for index, name in enumerate(scripts.ACTIONS)}
        pairs.append((ours.step(action)[0], theirs.step(named)[0]))
    for our, their in pairs:
        assert np.array_equal(our[robot.image_key], their[robot.image_key])
        assert our["state"] == pytest.approx([their[f"state.{name}"][0] for name in robot.state_names], abs=1e-6)
        assert our[INSTRUCTION_KEY] == their[INSTRUCTION_KEY]


@pytest.mark.parametrize("task", TASKS)
def test_seeds_give_different_layouts_and_training_never_gets_a_tests(make, task):
    env = make(task)
    tests = [layout(env, seed) for seed in range(4)]
    seed = learning_seeds("rollouts", 0)[0]
    training = layout(env, seed)
    assert env._signals.info(False)["progress"] == 0
    assert np.array_equal(layout(env, 0), tests[0])
    if not task.startswith("fractal/") or "drawer" not in task:  # There the robot moves instead.
        assert len({each.tobytes() for each in tests}) > 1
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("benchmarks.simplerenv.scene.is_test_seed", lambda seed: True)
        tests.append(layout(env, seed))  # What the simulator alone makes of that seed.
    assert min(np.abs(training - each).max() for each in tests) > 0.004


@pytest.mark.parametrize("task", ["bridge/close_drawer", "fractal/close_drawer", "fractal/move_near"])
def test_an_episode_depends_on_neither_the_last_one_nor_numpys_generator(make, task):
    env, episodes = make(task), []
    for other in (1, 2):
        np.random.seed(other)
        episodes.append([env.reset(seed=0), *map(env.step, ACTIONS)])
        env.reset(seed=other)
        env.step(ACTIONS[other])
    assert data_equivalence(*episodes, exact=True)


@pytest.mark.parametrize("task", SCRIPTS)
def test_a_script_succeeds_after_its_contacts_and_a_branch_from_mid_contact_is_exact(make, task):
    env = make(task)
    info = env.reset(seed=0)[1]
    before = follow(env, SCRIPTS[task], info, range(28))
    saved = env.save_state()
    after = follow(env, SCRIPTS[task], before[-1], range(28, 70))
    assert not before[10]["contacts"].any()
    assert after[-1]["is_success"] and after[-1]["contacts"].all() and after[0]["contacts"][0]
    assert 0 < before[10]["progress"] < before[-1]["progress"] < after[-1]["progress"] == 1
    assert not any(step["failed"] for step in before + after)
    env.restore_state(saved)
    assert data_equivalence(follow(env, SCRIPTS[task], before[-1], range(28, 70)), after, exact=True)


def test_an_object_off_the_table_has_failed_and_the_episode_outlasts_the_simulators_own_limit(make):
    env = make("bridge/stack_cube")
    info = env.reset(seed=0)[1]
    cube = env._scene.simulator.episode_source_obj
    cube.set_pose(type(cube.pose)([3, 0, 0.8]))
    assert follow(env, lambda *_: np.zeros(7), info, range(65))[-1]["failed"]
    assert env.step(np.zeros(7))[2:4] == (False, False)


def test_memory_does_not_grow_with_resets(make):
    env, pages = make("bridge/stack_cube"), []
    for seed in range(30):
        env.reset(seed=seed)
        pages.append(int(Path("/proc/self/statm").read_text().split()[1]))
    assert (pages[-1] - pages[9]) * os.sysconf("SC_PAGE_SIZE") < 20 * 2**20


def test_a_table_that_cannot_be_read_is_refused(make, checkout, tmp_path):
    env = make("bridge/stack_cube")
    (tmp_path / "stages").mkdir()
    table = shutil.copy(checkout / "hab2_bench_assets/stages/bridge_table_1_v1.glb", tmp_path / "stages")
    os.truncate(table, 100)
    env._scene.simulator.scene_root = tmp_path
    with pytest.raises(DreamAvoidError, match="could not read the meshes of bridge_table_1_v1"):
        env.reset(seed=0)


def test_upstream_is_told_from_the_fork(monkeypatch):
    assert checks.check_fork().startswith("ManiSkill2_real2sim")
    monkeypatch.delitem(importlib.import_module("simpler_env").ENVIRONMENT_MAP, "widowx_open_drawer")
    with pytest.raises(DreamAvoidError, match="not the fork: it lacks widowx_open_drawer"):
        checks.check_fork()


def test_a_drawer_is_ray_traced_by_default(make):
    traced = make("bridge/open_drawer", raster=False)
    plain = make("bridge/open_drawer")  # Built later, it must not change the first one's shader.
    first, second = (env.reset(seed=0)[0]["video.image_0"].astype(int) for env in (traced, plain))
    assert traced.describe()["renderer"].endswith("ray traced")
    assert 0.5 < np.abs(first - second).mean() < 30
    assert np.array_equal(traced.reset(seed=0)[0]["video.image_0"], first)


def test_the_manuals_example_runs():
    scope = {}
    exec("".join(examples("docs/simplerenv.md")), scope)
    assert scope["obs"] in scope["env"].observation_space
