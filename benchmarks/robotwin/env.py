"""One RoboTwin task behind Gymnasium's interface, following RoboTwin's evaluation script in demo_clean."""

import itertools
import string
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import gymnasium as gym
import numpy as np
from gymnasium import spaces

from benchmarks.robotwin.checkout import CAMERA, Checkout
from benchmarks.robotwin.checks import check_robot, check_versions
from benchmarks.robotwin.loading import write_instruction
from benchmarks.robotwin.planner import check_planner
from benchmarks.robotwin.renderer import check_ray_tracing, check_renderer
from benchmarks.robotwin.scene import CAMERAS, Scene, commanded
from benchmarks.robotwin.seeds import scene_seed
from benchmarks.robotwin.signals import Signals
from benchmarks.robotwin.stages import STAGES
from benchmarks.robotwin.verdicts import CACHE_VARIABLE, Verdicts, cache_folder
from dreamavoid_gym.envs.conventions import check_render_mode, check_same_task, checked_action
from dreamavoid_gym.progress import beat
from dreamavoid_gym.seeds import TEST_SEED_LIMIT, is_test_seed

Observation = dict[str, Any]

JOINT_LIMIT = 10  # Radians, as in the robot's URDF.


@dataclass(frozen=True)
class Episode:
    """PhysX cannot hand over its solver's memory of contacts, so a state is the way that led to it."""

    task: str
    scene_seed: int
    prompt: str
    actions: tuple[np.ndarray, ...] = ()


class RoboTwinEnv(gym.Env[Observation, np.ndarray]):
    """Actions are absolute: six joint angles and the gripper (1 is open) of the left arm, then of the right.

    `raster` draws without ray tracing. Physics is the same, but published policies have not seen such images.
    """

    # An action lasts as long as its move takes; a demonstration has one for every 15 physics steps at 250 Hz.
    metadata = {"render_modes": ["rgb_array"], "render_fps": 17}  # noqa: RUF012 (Gymnasium's own declaration.)

    def __init__(self, task: str = "handover_block", raster: bool = False, render_mode: str | None = None) -> None:
        check_render_mode(render_mode)
        self.task, self.render_mode, self._raster = task, render_mode, raster
        self._checkout = Checkout.find()
        self.step_limit = self._checkout.step_limit(task)
        self.cameras_on = True
        self._verdicts = Verdicts(cache_folder(self._checkout, task), lambda seed: self._scene.judge(seed))
        self._episode: Episode | None = None
        self._signals: Signals | None = None

        low, high = (
            np.array(([joint] * 6 + [grip]) * 2, np.float32) for joint, grip in ((-JOINT_LIMIT, 0), (JOINT_LIMIT, 1))
        )
        self.action_space = spaces.Box(low, high)
        self.observation_space = spaces.Dict(
            images=spaces.Dict({name: spaces.Box(0, 255, (CAMERA["h"], CAMERA["w"], 3), np.uint8) for name in CAMERAS}),
            state=spaces.Box(low, high),
            prompt=spaces.Text(1024, charset=string.printable),
        )

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Observation, dict[str, Any]]:
        """Test seed k starts the protocol's k-th valid scene; any other, or none, a scene that no test has."""
        super().reset(seed=seed)
        if seed is None:
            seed = int(self.np_random.integers(TEST_SEED_LIMIT, 2**32))
        self._episode = None
        self._scene  # noqa: B018 (A broken install must not look like the expert's crash on one scene.)
        scene, kind = scene_seed(seed, self._verdicts), "unseen" if is_test_seed(seed) else "seen"
        prompt = write_instruction(self._checkout, self.task, self._verdicts.read(scene).words, kind, scene)
        info = self._start(Episode(self.task, scene, prompt))
        return self.observe(), info

    def step(self, action: np.ndarray) -> tuple[Observation, float, bool, bool, dict[str, Any]]:
        action = checked_action(action, 14, np.float64)
        info = self._advance(action)
        success, steps = info["is_success"], len(self._current().actions)
        observation = self.observe() if self.cameras_on else self._without_images()
        return observation, float(success), success, not success and steps >= self.step_limit, info

    def observe(self) -> Observation:
        rest = self._without_images()
        return {"images": {name: self._scene.draw(name) for name in CAMERAS}, **rest}

    def render(self) -> Any:
        if self.render_mode is None:
            return None
        self._current()
        return self._scene.draw("cam_high")

    def describe(self) -> dict[str, str]:
        return {
            "simulator": f"RoboTwin {self._checkout.commit()}, {check_versions()}",
            "renderer": f"{'raster' if self._raster else 'ray tracing'} on {check_renderer()}",
            "planner": check_planner(),
            "assets": check_robot(),
            "scenes": f"demo_clean, unseen instructions, expert-checked in the {CACHE_VARIABLE} {self._verdicts.name}",
            "success": f"RoboTwin's check_success holds at any physics step of {self.step_limit} actions",
        }

    def save_state(self) -> Episode:
        return self._current()

    def restore_state(self, saved: Episode) -> None:
        """Build the scene again and repeat its actions, which takes as long as they took without images."""
        check_same_task(saved.task, self.task)
        self._start(replace(saved, actions=()))
        for action in saved.actions:
            beat()
            self._advance(action)

    def demonstrator(self, seed: int) -> Callable[[], np.ndarray]:
        """Replay the expert's run in this scene, sampled as RoboTwin samples its demonstrations; then hold still."""
        waypoints = np.array(self._verdicts.read(self._current().scene_seed).waypoints, np.float32)
        return itertools.chain(waypoints, itertools.repeat(waypoints[-1])).__next__

    def close(self) -> None:
        self._episode = self._signals = None
        if "_scene" in vars(self):
            vars(self).pop("_scene").close()

    @cached_property
    def _scene(self) -> Scene:
        check_renderer()
        if not self._raster:
            check_ray_tracing()
        return Scene(self._checkout, self.task, self._raster)

    def _start(self, episode: Episode) -> dict[str, Any]:
        self._episode = None
        self._scene.start(episode.scene_seed, self._verdicts.read(episode.scene_seed))
        self._signals = Signals(self._scene.task, STAGES[self.task]) if self.task in STAGES else None
        self._episode = episode
        return self._take_readings()

    def _advance(self, action: np.ndarray) -> dict[str, Any]:
        episode = self._current()
        self._scene.step(action)
        self._episode = replace(episode, actions=(*episode.actions, action))
        return self._take_readings()

    def _current(self) -> Episode:
        if self._episode is None:
            raise gym.error.ResetNeeded("Call reset() first.")
        return self._episode

    def _without_images(self) -> Observation:
        return {"prompt": self._current().prompt, "state": commanded(self._scene.task).astype(np.float32)}

    def _take_readings(self) -> dict[str, Any]:
        success = bool(self._scene.task.eval_success)
        signals = self._signals.read(success) if self._signals else {}
        return {"is_success": success, "scene_seed": self._current().scene_seed, **signals}
