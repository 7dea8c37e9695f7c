"""What every built-in task shares: the rig's spaces, servo loop, cameras, and save and restore."""

import string
from abc import ABC, abstractmethod
from typing import Any, ClassVar

import gymnasium as gym
import mujoco
import numpy as np
from gymnasium import spaces

from dreamavoid_gym.envs import piperx, rig
from dreamavoid_gym.envs.cameras import CameraArray
from dreamavoid_gym.envs.conventions import check_render_mode, checked_action
from dreamavoid_gym.envs.gl import renderer_name

_FULL_STATE = mujoco.mjtState.mjSTATE_INTEGRATION
_RENDER_SIZE = 320


class PiperXTask(gym.Env[dict[str, Any], np.ndarray], ABC):
    """Two PiperX arms at 30 Hz. Actions and `state` are 14 absolute values: per arm, six joints and the gripper."""

    metadata = {"render_modes": ["rgb_array"], "render_fps": rig.FPS, "robot": "piperx"}  # noqa: RUF012
    instruction: ClassVar[str]
    success_rule: ClassVar[str]
    stages: ClassVar[int] = 1

    def __init__(self, objects: str, sensors: str, image_size: int, render_mode: str | None) -> None:
        check_render_mode(render_mode)
        self.model = mujoco.MjModel.from_xml_string(rig.scene_xml(objects, sensors))
        self.data = mujoco.MjData(self.model)
        self.render_mode = render_mode
        self.cameras_on = True
        self.action_space: spaces.Box = spaces.Box(piperx.LOW.astype(np.float32), piperx.HIGH.astype(np.float32))
        image = spaces.Box(0, 255, (image_size, image_size, 3), np.uint8)
        self.observation_space = spaces.Dict(
            images=spaces.Dict(dict.fromkeys(rig.CAMERAS, image)),
            # MuJoCo's joint limits are soft, so a reading may lie slightly past one.
            state=spaces.Box(self.action_space.low - 0.5, self.action_space.high + 0.5),
            prompt=spaces.Text(200, charset=string.printable),
        )
        self._cameras = CameraArray(self.model, rig.CAMERAS, image_size)
        self._spectator: CameraArray | None = None
        self._touched, self._failed = np.zeros(self.stages, bool), False

    @abstractmethod
    def _arrange(self) -> None:
        """Draw a new scene from `self.np_random`."""

    @abstractmethod
    def _assess(self) -> dict[str, Any]:
        """Return the `info` described in `dreamavoid_gym.simulator`, latching `_touched` and `_failed`."""

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[dict[str, Any], dict[str, Any]]:
        super().reset(seed=seed)
        mujoco.mj_resetData(self.model, self.data)
        self._touched, self._failed = np.zeros(self.stages, bool), False
        self._arrange()
        self._update_poses()
        return self.observe(), self._assess()

    def step(self, action: np.ndarray) -> tuple[dict[str, Any], float, bool, bool, dict[str, Any]]:
        action = checked_action(action, 14, np.float64)
        self.data.ctrl[:] = np.minimum(np.maximum(action, piperx.LOW), piperx.HIGH)
        mujoco.mj_step(self.model, self.data, rig.SUBSTEPS)
        self._update_poses()
        info = self._assess()
        observation = self.observe() if self.cameras_on else self._proprioception()
        return observation, float(info["is_success"]), info["is_success"] or info["failed"], False, info

    def observe(self) -> dict[str, Any]:
        mujoco.mj_camlight(self.model, self.data)
        return {"images": dict(zip(rig.CAMERAS, self._cameras.draw(self.data), strict=True)), **self._proprioception()}

    def render(self) -> Any:
        """Return a wide view beside the task's close-up."""
        if self.render_mode is None:
            return None
        self._spectator = self._spectator or CameraArray(self.model, ("overview", "close_up"), _RENDER_SIZE)
        mujoco.mj_camlight(self.model, self.data)
        return np.hstack(list(self._spectator.draw(self.data)))

    def describe(self) -> dict[str, str]:
        return {"renderer": renderer_name(), "success": self.success_rule, "mujoco": mujoco.__version__}

    def save_state(self) -> tuple[np.ndarray, np.ndarray, bool]:
        physics = np.empty(mujoco.mj_stateSize(self.model, _FULL_STATE))
        mujoco.mj_getState(self.model, self.data, physics, _FULL_STATE)
        return physics, self._touched.copy(), self._failed

    def restore_state(self, saved: tuple[np.ndarray, np.ndarray, bool]) -> None:
        physics, self._touched[:], self._failed = saved
        mujoco.mj_setState(self.model, self.data, physics, _FULL_STATE)
        self._update_poses()

    def close(self) -> None:
        self._cameras.close()
        if self._spectator:
            self._spectator.close()

    def _place_arms(self, values: np.ndarray) -> None:
        """Put both arms at rest at 14 joint and gripper values."""
        self.data.ctrl[:] = values
        self.data.qpos[:16] = np.concatenate([[*arm[:6], arm[6] / 2, arm[6] / 2] for arm in values.reshape(2, 7)])
        self._update_poses()

    def _update_poses(self) -> None:
        # `mj_step` leaves the poses one substep behind the joints.
        mujoco.mj_kinematics(self.model, self.data)

    def _proprioception(self) -> dict[str, Any]:
        state = self.data.qpos[[0, 1, 2, 3, 4, 5, 6, 8, 9, 10, 11, 12, 13, 14]]
        state[6::7] += self.data.qpos[7:16:8]
        return {"state": state.astype(np.float32), "prompt": self.instruction}
