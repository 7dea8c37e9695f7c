"""`PiperXEnv`: real arms and cameras with the observations and actions of the built-in tasks."""

import gc
import time
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path
from typing import Any

import gymnasium as gym
import numpy as np

from dreamavoid_gym.envs.rig import FPS
from dreamavoid_gym.methods import check_name
from real.arm import Arm
from real.camera import Camera
from real.config import INSTRUCTIONS, RigConfig
from real.config_file import load_config
from real.description import describe_rig, spaces_of
from real.errors import Hold
from real.guard import Guard, first_fault
from real.motion import Motion
from real.operators import Operator
from real.sources import Source, open_source
from real.units import from_wire

_START_SECONDS = 5.0  # A RealSense takes a few to give its first frame.


class PiperXEnv(gym.Env[dict[str, Any], np.ndarray]):
    """Actions and `state` are 7 absolute values per arm, left first: six joints in radians, the gripper in metres.

    Making and closing one never powers, moves or drops an arm. Whatever goes wrong, `step` holds and raises.
    """

    metadata = {"render_modes": [], "render_fps": FPS, "robot": "piperx", "simulated": False}  # noqa: RUF012

    def __init__(
        self,
        config: RigConfig | str | Path,
        task: str = "charger",
        instruction: str | None = None,
        operator: Operator | None = None,
    ) -> None:
        rig = self.config = config if isinstance(config, RigConfig) else load_config(config)
        self.instruction, control = instruction or INSTRUCTIONS[check_name("task", task, INSTRUCTIONS)], rig.control
        with ExitStack() as opened:
            self.operator = opened.enter_context(closing(operator or open_keyboard()))
            self._arms = [opened.enter_context(closing(Arm(side, arm, control))) for side, arm in rig.arms.items()]
            self._cameras = {
                name: opened.enter_context(closing(Camera(name, camera, self._source(name), control.camera_seconds)))
                for name, camera in rig.cameras.items()
            }
            self._sensors = [*(arm.fault for arm in self._arms), *(each.fault for each in self._cameras.values())]
            self.guard = Guard(
                self._arms, [self.operator.stop, *self._sensors], control.decision_seconds, self.operator.tell
            )
            opened.callback(gc.unfreeze)
            opened.callback(self.guard.close)
            self._motion, self._steps = Motion(self._arms, self.guard, rig), 0
            self._opened = opened.pop_all()
        self.observation_space, self.action_space = spaces_of(rig, self.instruction)

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[dict[str, Any], dict[str, Any]]:
        super().reset(seed=seed)
        self.guard.hold("the environment is being reset", planned=True)
        for arm in self._arms:
            arm.engaged = False  # A motor that went off is no reason not to ask.
        if self._steps:
            gc.unfreeze()
            gc.collect()
        self.look()
        self.operator.allow_homing()
        for arm in self._arms:
            arm.forget()
        home = self._home(seed)
        gc.freeze()  # A full collection stops every thread, the watchdog too, for 0.1 s or more once torch is loaded.
        with self.holding_on_error():
            self.guard.release()
            self._motion.go_home(home)
            self.guard.require_clear()
            self.guard.bar("the scene is being set up")
            self.operator.set_scene(seed)
            self.guard.release()
            self._steps = 0
            return self._observation(), {"is_success": False}

    def step(self, action: np.ndarray) -> tuple[dict[str, Any], float, bool, bool, dict[str, Any]]:
        with self.holding_on_error():
            paused = self._motion.clock.await_tick()
            if self.operator.verdict() is None:  # It may have been given during a dream.
                self._motion.follow(action, paused)
                self._motion.clock.await_reading()
            self.guard.require_clear()
            observation, verdict, sent = self._observation(), self.operator.verdict(), self._motion.commanded()
            self._steps += 1
            terminated = verdict is not None
            truncated = not terminated and self._steps >= round(FPS * self.config.control.episode_seconds)
            if terminated or truncated:
                self.guard.hold("the episode is over; call reset", planned=True)
            success = self.operator.judge() if truncated else bool(verdict)
            info = {"is_success": success, "resumed": paused, "sent": from_wire(sent)}
            return observation, float(success), terminated, truncated, info

    def look(self) -> dict[str, Any]:
        """Return an observation without sending anything, once every sensor is well."""
        deadline = time.monotonic() + _START_SECONDS
        while fault := first_fault(self._sensors):
            if time.monotonic() > deadline:
                raise Hold(fault)
            time.sleep(0.02)
        return self._observation()

    @contextmanager
    def holding_on_error(self) -> Iterator[None]:
        try:
            yield
        except BaseException as error:
            self.guard.hold("interrupted" if isinstance(error, KeyboardInterrupt) else str(error) or repr(error))
            raise

    def describe(self) -> dict[str, str]:
        return describe_rig(self.config)

    def close(self) -> None:
        self._opened.close()

    def _source(self, camera: str) -> Source:
        return open_source(self.config.cameras[camera])

    def _home(self, seed: int | None) -> np.ndarray:
        return np.array([arm.home for arm in self.config.arms.values()])

    def _observation(self) -> dict[str, Any]:
        images = {name: camera.image.copy() for name, camera in self._cameras.items()}
        state = from_wire(self._motion.measured()).astype(np.float32)
        return {"images": images, "state": state, "prompt": self.instruction}


def open_keyboard() -> Operator:
    from real.keyboard import Keyboard  # Windows has no termios.

    return Keyboard()
