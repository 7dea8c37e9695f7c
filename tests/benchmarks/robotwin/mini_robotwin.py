"""A checkout shaped like RoboTwin's, with its habits but no physics: the goal is to raise the first joint to 1."""

import json
import os
import sys
from pathlib import Path
from types import SimpleNamespace

import numpy as np

from benchmarks.robotwin.checkout import CAMERA, CAMERAS, INSTRUCTIONS, ROBOT, SETTING, STEP_LIMITS
from benchmarks.robotwin.tasks import PAPER_STEP_LIMITS

LIMITS = {**PAPER_STEP_LIMITS, "short": 30, "long": 60}
CLEAN = {
    "embodiment": ["aloha-agilex"],
    "domain_randomization": {"random_light": False, "clean_background_rate": 1},
    "camera": {f"{place}_camera_type": "D435" for place in ("head", "wrist")}
    | {f"collect_{place}_camera": True for place in ("head", "wrist")},
}
SHADES = {"head_camera": 10, "left_camera": 20, "right_camera": 30, "front_camera": 40}
WRITER = """import random
def generate_episode_descriptions(task, episodes, most):
    words = [f"{episodes[0]['{A}']} {random.random()}" for _ in range(most)]
    return [{kind: [f"{kind} {each}" for each in words] for kind in ("seen", "unseen")}]
"""


ArmTag = str


class UnStableError(Exception):
    pass


def write_checkout(root):
    files = {
        "envs/__init__.py": "from . import utils",
        "envs/utils.py": "from mini_robotwin import *\nopen('./assets/objects/same.json').close()",
        "envs/robot/__init__.py": "",
        "envs/robot/planner.py": "print('no curobo')",
        "envs/_base_task.py": "from envs.robot.planner import CuroboPlanner",
        **{f"envs/{name}.py": f"from mini_robotwin import Task\nclass {name}(Task): ..." for name in LIMITS},
        SETTING: CLEAN,
        CAMERAS: {"D435": CAMERA},
        STEP_LIMITS: LIMITS,
        INSTRUCTIONS: WRITER,
        f"{ROBOT}/config.yml": {"urdf_path": "robot.urdf"},
        f"{ROBOT}/robot.urdf": "<robot><mesh filename='link.dae'/></robot>",
        f"{ROBOT}/link.dae": "",
        "assets/objects/same.json": {},
        "assets/objects/objaverse/list.json": {},
    }
    for name, content in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(content if isinstance(content, str) else json.dumps(content))


class Camera:
    def __init__(self, shade):
        self.shade = shade

    def take_picture(self):
        Task.log.append(("draw", self.shade))

    def get_picture(self, name):
        return np.broadcast_to(np.float32((self.shade + 0.5) / 255), (240, 320, 4))


class Task:
    """`fates` gives a scene seed's trouble: unstable, unplanned, missed, or an exception for the expert to raise."""

    fates, log = {}, []

    def setup_demo(self, seed, task_name, eval_mode=False, **settings):
        assert Path("assets").is_dir()
        np.random.seed(seed)
        print("chatter")
        self.log.append(("set up", seed))
        self.setup_scene()
        self.seed, self.layout, self.fate = seed, np.random.rand(), self.fates.get(seed)
        self.joints, self.plan_success, self.eval_success = [0.0, self.layout, *[0.0] * 12], True, False
        self.step_lim = LIMITS[task_name] if eval_mode else None
        self.robot = SimpleNamespace(
            get_left_arm_jointState=lambda: self.joints[:7],
            get_right_arm_jointState=lambda: self.joints[7:],
            left_mplib_planner=SimpleNamespace(TOPP=self.time_move),
        )
        cameras = {name: Camera(shade) for name, shade in SHADES.items()}
        static = ["front_camera", "head_camera"]
        self.cameras = SimpleNamespace(
            static_camera_name=static, static_camera_list=[cameras.pop(name) for name in static], **cameras
        )
        if self.fate == "unstable":
            raise UnStableError(f"unstable in {seed}")

    def play_once(self):
        self.log.append(("expert", self.seed))
        if isinstance(self.fate, BaseException):
            raise self.fate
        self.arm_tag, self.plan_success = os.urandom(4).hex(), self.fate != "unplanned"
        for height in (0, 0.5, 0.9 if self.fate == "missed" else 1):
            self.joints[0] = height
            self._take_picture()
        return {"info": {"{A}": f"thing{self.seed}"}}

    def check_success(self):
        return bool(self.arm_tag) and self.joints[0] >= 1

    def take_action(self, action):
        print("step")
        if action[0] < -9:
            raise RuntimeError("the simulator broke")
        if not self.eval_success:
            self.joints = list(action)
            self.eval_success = self.check_success()

    def setup_scene(self):
        sys.modules["sapien"].render.set_camera_shader_dir("rt")

    def time_move(self, *path, verbose): ...

    def _update_render(self): ...

    def close_env(self, clear_cache): ...
