"""One RoboTwin task object, driven as its evaluation script drives it."""

import gc
import io
import sys
from contextlib import redirect_stdout, suppress
from typing import Any

import numpy as np

from benchmarks.robotwin.checkout import Checkout
from benchmarks.robotwin.loading import inside, task_class
from benchmarks.robotwin.verdicts import Verdict

CAMERAS = {"cam_high": "head_camera", "cam_left_wrist": "left_camera", "cam_right_wrist": "right_camera"}
NO_GRASP = "target_pose cannot be None"  # The assertion that fails when the planner reaches no grasp.


class _Hooks:
    """Goes before RoboTwin's task class among the bases of ours."""

    raster: bool
    waypoints: list[list[float]]

    def setup_scene(self) -> None:
        import sapien

        super().setup_scene()  # type: ignore[misc]
        if self.raster:  # A camera keeps the shader that was set when it was made.
            sapien.render.set_camera_shader_dir("default")

    def get_obs(self) -> None:
        """`take_action` calls this at success, and would draw four cameras for nobody."""

    def _take_picture(self) -> None:
        """The expert calls this wherever RoboTwin's demonstrations have a frame."""
        self.waypoints.append(commanded(self).tolist())


def commanded(task: Any) -> np.ndarray:
    return np.array(task.robot.get_left_arm_jointState() + task.robot.get_right_arm_jointState(), np.float64)


class Scene:
    def __init__(self, checkout: Checkout, name: str, raster: bool) -> None:
        self._checkout, self._arguments = checkout, checkout.arguments(name)
        self.task = type(name, (_Hooks, task_class(checkout, name)), {"raster": raster})()
        self._utils: Any = sys.modules["envs.utils"]
        # Only the first set-up builds the planners. Spend it here, so that every scene is built the same way.
        with inside(checkout), suppress(self._utils.UnStableError):
            self._set_up(0)
        # `take_action` hides any error in timing a move, and the arm then stands still.
        self.task.robot.left_mplib_planner.TOPP(np.linspace([0] * 6, [0.1] * 6, 2), 1 / 250, verbose=True)

    def judge(self, seed: int) -> Verdict:
        """Run the expert. Only the errors by which it gives up on a scene reject the seed; any other is raised."""
        task = self.task
        with inside(self._checkout, seed):
            try:
                self._set_up(seed)
            except self._utils.UnStableError as error:
                return Verdict(str(error))
            try:
                words = task.play_once()["info"]
            except Exception as error:
                if task.plan_success and not (isinstance(error, AssertionError) and NO_GRASP in str(error)):
                    raise
                return Verdict(f"no plan was found, and then: {error!r}")
            if not task.plan_success:
                return Verdict("no plan was found")
            if not task.check_success():
                return Verdict("the expert missed the goal")
        # Three tasks' success rules read these, and only `play_once` sets them.
        kinds = {"arm_tag": str, "origin_z": float}
        leftovers = {name: kind(getattr(task, name)) for name, kind in kinds.items() if hasattr(task, name)}
        return Verdict(None, {key: str(word) for key, word in words.items()}, leftovers, task.waypoints[1:])

    def start(self, seed: int, verdict: Verdict) -> None:
        for name, value in verdict.leftovers.items():
            setattr(self.task, name, self._utils.ArmTag(value) if name == "arm_tag" else value)
        with inside(self._checkout, seed):
            self._set_up(seed)

    def step(self, action: np.ndarray) -> None:
        with redirect_stdout(io.StringIO()):  # It prints a step counter.
            self.task.take_action(action)

    def draw(self, camera: str) -> np.ndarray:
        self.task._update_render()
        rig = self.task.cameras
        static = dict(zip(rig.static_camera_name, rig.static_camera_list, strict=True))
        chosen = static.get(CAMERAS[camera]) or getattr(rig, CAMERAS[camera])
        chosen.take_picture()
        return (chosen.get_picture("Color")[..., :3] * 255).clip(0, 255).astype(np.uint8)

    def close(self) -> None:
        self.task.close_env(clear_cache=True)
        del self.task
        gc.collect()

    def _set_up(self, seed: int) -> None:
        self.task.waypoints = []
        self.task.setup_demo(now_ep_num=0, seed=seed, **self._arguments)
