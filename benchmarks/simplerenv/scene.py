"""One task in the fork's simulator, built anew for each episode and drawn only on request."""

import functools
import io
from contextlib import redirect_stdout
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.simplerenv.assets import check_loaded
from benchmarks.simplerenv.layouts import displace_cabinet, displace_objects
from benchmarks.simplerenv.robots import ROBOTS
from benchmarks.simplerenv.tasks import simulator_name, suite_of
from dreamavoid_gym.envs.gl import load_triton_first
from dreamavoid_gym.randomness import NoiseStream
from dreamavoid_gym.seeds import is_test_seed

# The prepackaged set-up is SimplerEnv's "visual matching".
_OPTIONS = {"prepackaged_config": True, "obs_mode": "none", "renderer_kwargs": {"offscreen_only": True}}


class Scene:
    def __init__(self, task: str, raster: bool) -> None:
        load_triton_first()
        import sapien.core
        from mani_skill2_real2sim.utils.registration import REGISTERED_ENVS
        from simpler_env import ENVIRONMENT_MAP

        self._robot, self._shading = ROBOTS[suite_of(task)], sapien.core.render_config
        name, options = ENVIRONMENT_MAP[simulator_name(task)]
        kind = _adapted(REGISTERED_ENVS[name].cls, raster)
        _lasting_renderer().set_log_level("error")  # It would warn that the simulator's renderer shares its context.
        with NoiseStream(0).as_globals(), redirect_stdout(io.StringIO()):
            self.simulator = kind(**options | _OPTIONS)
        # It has now said what it has to, and would repeat that at every reset.
        self.simulator._engine.set_log_level("critical")
        self._shader = self._shading.camera_shader_dir
        self.ray_traced = Path(self._shader).name == "rt"
        self.steps_per_second: int = self.simulator.control_freq

    def reset(self, seed: int) -> None:
        """A reused scene would carry the last episode's contacts and drawer into this one."""
        self.simulator.displacement = None if is_test_seed(seed) else np.random.default_rng(seed)
        self._shading.camera_shader_dir = self._shader  # The process has one, which another task may have changed.
        # The WidowX drawers draw from numpy's global generator, and every task prints.
        with NoiseStream(seed).as_globals(), redirect_stdout(io.StringIO()):
            self.simulator.reset(seed=seed, options={"reconfigure": True})
        check_loaded(self.simulator)
        camera = self._robot.camera
        self.simulator._cameras = {camera: self.simulator._cameras[camera]}  # The others would be drawn for nothing.

    def step(self, action: np.ndarray) -> bool:
        """Return whether the task's own check of success holds afterwards."""
        return bool(self.simulator.step(action)[-1]["success"])

    def hand(self) -> np.ndarray:
        return self.simulator.agent.get_proprioception()["eef_pos"]

    def instruction(self) -> str:
        return str(self.simulator.get_language_instruction())

    def image(self) -> np.ndarray:
        """Return the camera's picture over the photographed background, at the size that the policy takes."""
        import cv2

        self.simulator._obs_mode = "image"
        try:
            colour = self.simulator.get_obs()["image"][self._robot.camera]["Color"]
        finally:
            self.simulator._obs_mode = "none"
        return cv2.resize(np.clip(colour[..., :3] * 255, 0, 255).astype(np.uint8), self._robot.image_size[::-1])

    def close(self) -> None:
        self.simulator.close()


@functools.cache
def _lasting_renderer() -> Any:
    """SAPIEN drops its compiled shaders with its last renderer, so each task would wait for them again."""
    import sapien.core

    return sapien.core.SapienRenderer(offscreen_only=True)


def _adapted(published: Any, raster: bool) -> Any:
    """The fork overwrites the options that would do this, so it takes a subclass."""

    class Adapted(published):
        displacement: np.random.Generator | None = None

        def _setup_prepackaged_env_init_config(self) -> dict[str, Any]:
            return super()._setup_prepackaged_env_init_config() | ({"shader_dir": "ibl"} if raster else {})

        def _initialize_actors(self) -> None:
            if self.displacement and hasattr(self, "obj_init_options"):
                displace_objects(self, self.displacement)
            super()._initialize_actors()

        def _initialize_articulations(self) -> None:
            super()._initialize_articulations()
            if self.displacement and hasattr(self, "art_obj"):
                displace_cabinet(self.art_obj, self.displacement)

    return Adapted
