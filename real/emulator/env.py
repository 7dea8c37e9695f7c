"""`PiperXEnv` with only its far ends replaced: virtual buses for the CAN adapters, drawn frames for the cameras."""

import uuid
from contextlib import ExitStack, closing
from dataclasses import replace
from pathlib import Path

import numpy as np

from dreamavoid_gym.envs import BUILTIN_TASKS
from dreamavoid_gym.envs.rig import CAMERAS
from dreamavoid_gym.methods import check_name
from real.config import Control, RigConfig
from real.config_file import EXAMPLE, load_config
from real.emulator.stagehand import Stagehand
from real.emulator.world import World
from real.env import PiperXEnv, open_keyboard
from real.operators import Operator
from real.sources import WAIT_SECONDS, Source

_LARGEST_DRAWING = 128  # A software renderer cannot draw three larger views in real time; they are scaled up.


def builtin_rig() -> RigConfig:
    """The paper's rig, with the built-in tasks' image size and time limit."""
    rig = load_config(EXAMPLE)
    cameras = {name: replace(camera, resize=(64, 64)) for name, camera in rig.cameras.items()}
    return RigConfig(rig.arms, cameras, Control(episode_seconds=8))


class EmulatedEnv(PiperXEnv):
    """Each scene has its own home pose. With `by_hand` or an `operator`, the prompts are really asked."""

    def __init__(
        self,
        config: RigConfig | str | Path | None = None,
        task: str = "charger",
        instruction: str | None = None,
        operator: Operator | None = None,
        by_hand: bool = False,
    ) -> None:
        rig = load_config(config) if isinstance(config, str | Path) else config or builtin_rig()
        env_id, bus = BUILTIN_TASKS[check_name("task to emulate", task, BUILTIN_TASKS)], uuid.uuid4().hex[:6]
        for name in rig.cameras:
            check_name("camera to emulate", name, CAMERAS)
        arms = {side: replace(arm, bus="virtual", channel=f"virtual-{side}-{bus}") for side, arm in rig.arms.items()}
        size = min(max(max(camera.shape) for camera in rig.cameras.values()), _LARGEST_DRAWING)
        with ExitStack() as opened:
            world = World(env_id, {side: arm.channel for side, arm in arms.items()}, size)
            self.world = opened.enter_context(closing(world))
            self._by_hand = bool(operator or by_hand)
            self._stagehand = Stagehand(world, operator or (open_keyboard() if by_hand else None))
            super().__init__(replace(rig, arms=arms), task, instruction, self._stagehand)
            opened.pop_all()

    def describe(self) -> dict[str, str]:
        judge = {} if self._by_hand else {"success": "the emulated task's own rule"}
        return super().describe() | {"renderer": "MuJoCo, behind emulated arms", "home": "the scene's start"} | judge

    def close(self) -> None:
        super().close()
        self.world.close()

    def _source(self, camera: str) -> Source:
        return _Drawn(self.world, camera)

    def _home(self, seed: int | None) -> np.ndarray:
        self._stagehand.layout = int(self.np_random.integers(2**31)) if seed is None else seed
        return self.world.clear_table(self._stagehand.layout)


class _Drawn:
    def __init__(self, world: World, name: str) -> None:
        self._world, self._name = world, name

    def read(self) -> np.ndarray | None:
        with self._world.drawn:
            drawn = self._world.drawn.wait(WAIT_SECONDS)
            return self._world.images[self._name].copy() if drawn and self._name not in self._world.frozen else None

    def close(self) -> None:
        """The world owns the renderer."""
