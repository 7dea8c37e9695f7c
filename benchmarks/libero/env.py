"""One LIBERO task behind Gymnasium's interface, following openpi's evaluation protocol."""

import string
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import gymnasium as gym
import numpy as np
from gymnasium import spaces

from benchmarks.libero.basket import BasketReader, Reading
from benchmarks.libero.cameras import CAMERAS, RENDER_SIZE, Cameras
from benchmarks.libero.checks import check_versions
from benchmarks.libero.demonstrator import PickAndPlace
from benchmarks.libero.loading import load_task
from benchmarks.libero.scene import SavedScene, Scene
from benchmarks.libero.tasks import has_demonstrator, step_limit
from dreamavoid_gym.envs.conventions import check_render_mode, check_same_task, checked_action
from dreamavoid_gym.envs.gl import renderer_name
from dreamavoid_gym.seeds import TEST_SEED_LIMIT, is_test_seed

Observation = dict[str, Any]


@dataclass(frozen=True)
class SavedEpisode:
    task: str
    scene: SavedScene
    steps: int
    reading: Reading | None


class LiberoEnv(gym.Env[Observation, np.ndarray]):
    """Actions are the hand's translation (3), its rotation (3) and the fingers (-1 opens, 1 closes), at 20 Hz.

    `fast_images` gives 64x64 images of a simplified scene in place of the published 224x224; physics is the same.
    """

    metadata = {"render_modes": ["rgb_array"], "render_fps": 20}  # noqa: RUF012 (Gymnasium's own declaration.)

    def __init__(self, task: str = "object/0", fast_images: bool = False, render_mode: str | None = None) -> None:
        check_render_mode(render_mode)
        self.task, self.render_mode, self._fast_images = task, render_mode, fast_images
        self.step_limit = step_limit(task)
        self.cameras_on = True
        self._files = load_task(task)
        self._scene = Scene(self._files)
        self._cameras = Cameras(self._scene.model, fast_images)
        self._reader = BasketReader(self._scene) if has_demonstrator(task) else None
        self._reading: Reading | None = None
        self._steps: int | None = None
        self._closed = False
        if self._reader:  # Where the attribute is missing, training uses the policy's own successes.
            self.demonstrator = self._start_script

        image = (self._cameras.size, self._cameras.size, 3)
        self.observation_space = spaces.Dict(
            images=spaces.Dict({name: spaces.Box(0, 255, image, np.uint8) for name in CAMERAS}),
            state=spaces.Box(-2 * np.pi, 2 * np.pi, (8,), np.float32),
            prompt=spaces.Text(256, charset=string.ascii_letters + string.digits + " "),
        )
        self.action_space = spaces.Box(-1, 1, (7,), np.float32)

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Observation, dict[str, Any]]:
        """A test seed starts from official state `seed % 50`; any other, or none, from a fresh placement."""
        self._check_open()
        super().reset(seed=seed)
        if seed is None:
            seed = int(self.np_random.integers(TEST_SEED_LIMIT, 2**32))
        official = self._files.initial_states
        self._steps = self._reading = None
        self._scene.reset(seed, official[seed % len(official)] if is_test_seed(seed) else None)
        self._steps = 0
        return self.observe(), self._take_readings()

    def step(self, action: np.ndarray) -> tuple[Observation, float, bool, bool, dict[str, Any]]:
        action = checked_action(action, 7, np.float64)
        self._steps = self._steps_taken() + 1
        self._scene.step(action.clip(-1, 1))
        info = self._take_readings()
        success = info["is_success"]
        observation = self.observe() if self.cameras_on else self._without_images()
        return observation, float(success), success, not success and self._steps >= self.step_limit, info

    def observe(self) -> Observation:
        rest = self._without_images()
        return {"images": self._cameras.images(self._scene.sensed), **rest}

    def render(self) -> Any:
        """Return the front camera at 256x256."""
        if self.render_mode is None:
            return None
        self._steps_taken()
        return self._cameras.draw(self._scene.sensed, "front", RENDER_SIZE)

    def describe(self) -> dict[str, str]:
        images = "64 px, simplified" if self._fast_images else "256 px, turned, resized to 224"
        rule = f"LIBERO's goal holds at any of {self.step_limit} steps"
        return {"simulator": check_versions(), "renderer": renderer_name(), "images": images, "success": rule}

    def save_state(self) -> SavedEpisode:
        steps = self._steps_taken()
        return SavedEpisode(self.task, self._scene.save(), steps, self._reading)

    def restore_state(self, saved: SavedEpisode) -> None:
        self._steps_taken()
        check_same_task(saved.task, self.task)
        self._scene.restore(saved.scene)
        self._steps, self._reading = saved.steps, saved.reading

    def _start_script(self, seed: int) -> Callable[[], np.ndarray]:
        script = PickAndPlace(seed, self._current_reading())
        return lambda: script.act(self._current_reading(), self._scene.sensed.state)

    def close(self) -> None:
        if not self._closed:
            self._closed = True
            self._cameras.close()
            self._scene.close()

    def _check_open(self) -> None:
        if self._closed:
            raise gym.error.ClosedEnvironmentError("This environment is closed.")

    def _steps_taken(self) -> int:
        self._check_open()
        if self._steps is None:
            raise gym.error.ResetNeeded("Call reset() first.")
        return self._steps

    def _current_reading(self) -> Reading:
        if self._reading is None:
            raise gym.error.ResetNeeded("Call reset() first.")
        return self._reading

    def _without_images(self) -> Observation:
        self._steps_taken()
        return {"state": self._scene.sensed.state.astype(np.float32), "prompt": self._files.prompt}

    def _take_readings(self) -> dict[str, Any]:
        success = self._scene.succeeded()
        if self._reader is None:
            return {"is_success": success}
        self._reading = self._reader.read(self._reading)
        return {"is_success": success, **self._reading.info(success)}
