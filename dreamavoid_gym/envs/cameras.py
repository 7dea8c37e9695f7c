"""Several MuJoCo cameras drawn into one buffer and read back at once."""

import os
from collections.abc import Sequence

import mujoco
import numpy as np

from dreamavoid_gym.envs.canvas import Canvas


class CameraArray:
    def __init__(self, model: mujoco.MjModel, names: Sequence[str], size: int) -> None:
        # At these sizes, waking Mesa's software threads costs more than the drawing does.
        os.environ.setdefault("LP_NUM_THREADS", "0")
        self._model, self._size = model, size
        self._ids = [model.camera(name).id for name in names]
        self._whole = mujoco.MjrRect(0, 0, size, size * len(names))
        model.vis.global_.offwidth, model.vis.global_.offheight = self._whole.width, self._whole.height
        self._canvas = Canvas(model)
        self._scene = mujoco.MjvScene(model, maxgeom=model.ngeom + 1)
        self._options = mujoco.MjvOption()
        self._options.flags[mujoco.mjtVisFlag.mjVIS_TENDON] = False
        self._view = mujoco.MjvCamera()
        self._view.type = mujoco.mjtCamera.mjCAMERA_FIXED

    def draw(self, data: mujoco.MjData) -> np.ndarray:
        """Return RGB images (cameras, size, size, 3)."""
        self._canvas.make_current()
        context = self._canvas.context
        for row, camera_id in enumerate(self._ids):
            self._view.fixedcamid = camera_id
            mujoco.mjv_updateScene(
                self._model, data, self._options, None, self._view, mujoco.mjtCatBit.mjCAT_ALL, self._scene
            )
            mujoco.mjr_render(mujoco.MjrRect(0, row * self._size, self._size, self._size), self._scene, context)
        pixels = np.empty((self._whole.height, self._size, 3), np.uint8)
        mujoco.mjr_readPixels(pixels, None, self._whole, context)
        return pixels.reshape(-1, self._size, self._size, 3)[:, ::-1].copy()

    def close(self) -> None:
        self._canvas.close()
