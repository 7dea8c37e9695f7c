"""LIBERO's own environment, driven as the published evaluations drive it: the yardstick for our images and speed."""

from typing import Any

import numpy as np
from PIL import Image

from benchmarks.libero.cameras import CAMERAS, PUBLISHED_SIZE, RENDER_SIZE
from benchmarks.libero.loading import load_task
from benchmarks.libero.scene import IDLE_ACTION, SETTLING_STEPS


class StockLibero:
    def __init__(self, task: str, **options: Any) -> None:
        self._files = load_task(task)
        from libero.libero.envs.env_wrapper import ControlEnv

        self.env = ControlEnv(self._files.problem, camera_heights=RENDER_SIZE, camera_widths=RENDER_SIZE, **options)
        self.step, self.close = self.env.step, self.env.close

    def reset(self, seed: int) -> dict[str, Any]:
        self.env.seed(seed)
        self.env.reset()
        self.env.set_init_state(self._files.initial_states[seed % len(self._files.initial_states)])
        return [self.env.step(IDLE_ACTION)[0] for _ in range(SETTLING_STEPS)][-1]


def images_of(raw: dict[str, Any], size: int = PUBLISHED_SIZE) -> dict[str, np.ndarray]:
    turned = {name: Image.fromarray(raw[f"{camera}_image"][::-1, ::-1]) for name, camera in CAMERAS.items()}
    return {name: np.array(image.resize((size, size), Image.Resampling.BILINEAR)) for name, image in turned.items()}
