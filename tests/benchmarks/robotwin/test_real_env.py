"""Our env against RoboTwin's own calls, in the real simulator."""

import re
from pathlib import Path

import numpy as np
import pytest
from manual import examples

from benchmarks.robotwin.assets import object_files
from benchmarks.robotwin.checkout import Checkout
from benchmarks.robotwin.env import Episode
from benchmarks.robotwin.loading import inside, task_class
from benchmarks.robotwin.scene import CAMERAS
from benchmarks.robotwin.stages import STAGES
from benchmarks.robotwin.verdicts import Verdict
from dreamavoid_gym.errors import DreamAvoidError

pytestmark = pytest.mark.robotwin


def physics(task):
    poses = [actor.get_pose().to_transformation_matrix() for actor in task.scene.get_all_actors()]
    return np.concatenate([np.ravel(poses), task.robot.left_entity.get_qpos(), task.robot.left_entity.get_qvel()])


def stock_task(checkout, name):
    """RoboTwin's class, changed only to draw without ray tracing."""
    import sapien

    class Raster(task_class(checkout, name)):
        def setup_scene(self):
            super().setup_scene()
            sapien.render.set_camera_shader_dir("default")

    return Raster()


def test_a_whole_episode_equals_robotwins_own_loop_bit_for_bit(real):
    checkout = Checkout.find()
    with real("handover_block") as env, inside(checkout):
        env.reset(seed=1), env.reset(seed=0)  # Ours has a past, and takes the expert's verdict from the cache.
        env.cameras_on, script, stock = False, env.demonstrator(0), stock_task(checkout, "handover_block")
        arguments = {"now_ep_num": 0, "seed": env.save_state().scene_seed, **checkout.arguments("handover_block")}
        stock.setup_demo(**arguments), stock.play_once(), stock.close_env()
        assert stock.plan_success and stock.check_success()
        stock.setup_demo(**arguments)
        while not stock.eval_success and stock.take_action_cnt < stock.step_lim:
            stock.take_action(action := script().astype(float))
            assert env.step(action)[2] == stock.eval_success
            assert np.array_equal(physics(env._scene.task), physics(stock))
        ours, theirs = env.observe(), stock.get_obs()
    assert stock.eval_success and stock.step_lim == env.step_limit
    assert np.array_equal(ours["state"], theirs["joint_action"]["vector"].astype(np.float32))
    for name, camera in CAMERAS.items():
        assert np.array_equal(ours["images"][name], theirs["observation"][camera]["rgb"])


@pytest.mark.parametrize("task", ["handover_block", "stack_blocks_three"])
def test_contacts_come_in_order_and_progress_rises_to_one(real, task):
    with real(task) as env:
        infos = [env.reset(seed=0)[1]]
        env.cameras_on, script = False, env.demonstrator(0)
        while not infos[-1]["is_success"] and len(infos) <= env.step_limit:
            infos.append(env.step(script())[4])
    onsets = np.array([info["contacts"] for info in infos]).argmax(axis=0)
    assert (np.diff([0, *onsets, len(infos) - 1]) > 0).all()
    assert (np.diff([infos[step]["progress"] for step in (0, *onsets, -1)]) > 0).all()
    assert (infos[0]["progress"], infos[-1]["progress"]) == (0, 1)
    assert not any(info["failed"] for info in infos)


def test_branching_is_exact_with_the_block_in_hand(real):
    with real("handover_block") as env:
        env.reset(seed=0)
        env.cameras_on, script = False, env.demonstrator(0)
        *_, last = (env.step(script()) for _ in range(85))
        assert last[4]["contacts"][0]
        saved, actions = env.save_state(), [script() for _ in range(10)]

        def branch():
            steps = [(env.step(action)[4], physics(env._scene.task)) for action in actions]
            return steps, env.observe()

        first = branch()
        env.step(np.ones(14)), env.restore_state(saved)
        np.testing.assert_equal(branch(), first)


def test_memory_is_flat_over_resets(real):
    def megabytes_after(resets):
        for _ in range(resets):
            env.restore_state(saved), env._scene.draw("cam_high")
        return int(re.search(r"VmRSS:\s+(\d+)", Path("/proc/self/status").read_text())[1]) / 1024

    with real("handover_block") as env:
        env.reset(seed=0)
        saved = env.save_state()
        before, after = megabytes_after(3), megabytes_after(20)
    assert after - before < 50  # One scene holds hundreds.


@pytest.mark.parametrize("task", STAGES)
def test_each_of_the_papers_tasks_is_set_up_stepped_and_read(real, task, monkeypatch):
    """Without the expert, so that any objects will do."""
    try:
        object_files(Checkout.find(), task)
    except DreamAvoidError as error:
        pytest.skip(str(error))
    with real(task) as env:
        monkeypatch.setattr(env._verdicts, "read", lambda seed: Verdict())
        env.cameras_on = False
        env.restore_state(Episode(task, 100000, ""))
        info = env.step(np.tile([0.1] * 6 + [1], 2))[4]
    assert info["contacts"].tolist() == [False] * len(STAGES[task]) and np.isfinite(info["geometry"]).all()
    assert 0 <= info["progress"] < 0.2 and not info["failed"] and not info["is_success"]


def test_the_manuals_example_runs(real):
    exec("".join(examples("docs/robotwin.md")), scope := {})
    with scope["env"] as env:
        assert scope["obs"] in env.observation_space
