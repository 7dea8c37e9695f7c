"""One SimplerEnv task behind Gymnasium's interface, following GR00T's evaluation protocol."""

import string
from dataclasses import dataclass
from typing import Any

import gymnasium as gym
import numpy as np
from gymnasium import spaces

from benchmarks.simplerenv.checks import findings
from benchmarks.simplerenv.renderer import require_ray_tracing
from benchmarks.simplerenv.robots import INSTRUCTION_KEY, ROBOTS
from benchmarks.simplerenv.scene import Scene
from benchmarks.simplerenv.signals import Signals
from benchmarks.simplerenv.tasks import STEP_LIMIT, has_drawer, suite_of
from dreamavoid_gym.envs.conventions import check_render_mode, check_same_task, checked_action
from dreamavoid_gym.errors import DreamAvoidError
from dreamavoid_gym.seeds import TEST_SEED_LIMIT

Observation = dict[str, Any]


@dataclass(frozen=True)
class SavedEpisode:
    """PhysX does not give out its contact caches, so only playing an episode again restores it exactly."""

    task: str
    seed: int
    actions: tuple[np.ndarray, ...] = ()


class SimplerEnv(gym.Env[Observation, np.ndarray]):
    """Actions are the hand's change of position (3) and of rotation (3), and the gripper (0 closes, 1 opens).

    `raster` draws the drawer tasks without their published ray tracing; physics is the same.
    """

    metadata = {"render_modes": ["rgb_array"], "render_fps": 5}  # noqa: RUF012 (Gymnasium's own declaration.)

    def __init__(
        self,
        task: str = "bridge/spoon_on_towel",
        max_steps: int = STEP_LIMIT,
        raster: bool = False,
        render_mode: str | None = None,
    ) -> None:
        check_render_mode(render_mode)
        if max_steps < 1:
            raise DreamAvoidError(f"max_steps must be at least 1, not {max_steps}.")
        self.task, self.step_limit, self.render_mode = task, max_steps, render_mode
        self.cameras_on = True
        self._robot = robot = ROBOTS[suite_of(task)]
        self._findings = findings()
        if has_drawer(task) and not raster:
            require_ray_tracing(task)
        self._scene = Scene(task, raster)
        self._episode: SavedEpisode | None = None
        self._image: np.ndarray | None = None
        self._closed = False

        self.metadata = {**self.metadata, "render_fps": self._scene.steps_per_second}
        self.observation_space = spaces.Dict(
            {
                robot.image_key: spaces.Box(0, 255, (*robot.image_size, 3), np.uint8),
                "state": spaces.Box(-2 * np.pi, 2 * np.pi, (len(robot.state_names),), np.float32),
                **{f"hand.{name}": spaces.Box(-2 * np.pi, 2 * np.pi, (1,), np.float32) for name in robot.state_names},
                INSTRUCTION_KEY: spaces.Text(512, charset=string.ascii_letters + string.digits + " "),
            }
        )
        most = np.array([1, 1, 1, np.pi / 2, np.pi / 2, np.pi / 2, 1], np.float32)
        self.action_space = spaces.Box(np.array([*-most[:6], 0], np.float32), most)

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Observation, dict[str, Any]]:
        """A test seed starts as the simulator does with that seed; any other, or none, from a displaced layout."""
        super().reset(seed=seed)
        info = self._start(int(self.np_random.integers(TEST_SEED_LIMIT, 2**32)) if seed is None else seed)
        return self.observe(), info

    def step(self, action: np.ndarray) -> tuple[Observation, float, bool, bool, dict[str, Any]]:
        action = checked_action(action, 7, np.float32)
        info = self._advance(action)
        success, out_of_time = info["is_success"], len(self._so_far().actions) >= self.step_limit
        observation = self.observe() if self.cameras_on else self._without_image()
        return observation, float(success), success, out_of_time and not success, info

    def observe(self) -> Observation:
        rest = self._without_image()
        if self._image is None:  # A second ray-traced picture of the same moment would have other noise.
            self._image = self._scene.image()
        return {self._robot.image_key: self._image.copy(), **rest}

    def render(self) -> Any:
        return self.observe()[self._robot.image_key] if self.render_mode else None

    def save_state(self) -> SavedEpisode:
        return self._so_far()

    def restore_state(self, saved: SavedEpisode) -> None:
        check_same_task(saved.task, self.task)
        self._start(saved.seed)
        for action in saved.actions:
            self._advance(action)

    def describe(self) -> dict[str, str]:
        shading = "ray traced" if self._scene.ray_traced else "rasterised"
        return self._findings | {
            "renderer": f"{self._findings['renderer']}, {shading}",
            "success": f"the task's own check holds at any of the first {self.step_limit} steps",
        }

    def close(self) -> None:
        self._closed = True
        self._scene.close()

    def _check_open(self) -> None:
        if self._closed:
            raise gym.error.ClosedEnvironmentError("This environment is closed.")

    def _so_far(self) -> SavedEpisode:
        self._check_open()
        if self._episode is None:
            raise gym.error.ResetNeeded("Call reset() first.")
        return self._episode

    def _start(self, seed: int) -> dict[str, Any]:
        self._check_open()
        if not 0 <= seed < 2**32:
            raise DreamAvoidError(f"SimplerEnv takes seeds from 0 to {2**32 - 1:,}, not {seed}.")
        self._episode = self._image = None
        self._scene.reset(seed)
        self._gripper, self._signals = self._robot.new_gripper(), Signals(self._scene.simulator, self.task)
        self._episode = SavedEpisode(self.task, seed)
        return {"is_success": False, **self._signals.info(False)}

    def _advance(self, action: np.ndarray) -> dict[str, Any]:
        before = self._so_far()
        self._episode, self._image = SavedEpisode(self.task, before.seed, (*before.actions, action)), None
        success = self._scene.step(np.array([*action[:6], self._gripper(float(action[6]))], np.float32))
        return {"is_success": success, **self._signals.info(success)}

    def _without_image(self) -> Observation:
        self._so_far()
        return self._robot.senses(self._scene.hand(), self._scene.instruction())
