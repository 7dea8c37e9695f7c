"""Several MuJoCo cameras drawn into one buffer and read back at once."""

import atexit
import os
import weakref
from collections.abc import Sequence
from typing import Any

import mujoco
import numpy as np

from dreamavoid_gym.envs.gl import open_context

# MuJoCo frees its buffers in whichever GL context is current, so the garbage collector must never get to do it:
# it could wipe another environment's. Those of a forgotten array wait here until the next one is made.
_open: dict["weakref.ref[CameraArray]", tuple[Any, Any]] = {}


class CameraArray:
    def __init__(self, model: mujoco.MjModel, names: Sequence[str], size: int) -> None:
        # At these sizes, waking Mesa's software threads costs more than the drawing does.
        os.environ.setdefault("LP_NUM_THREADS", "0")
        self._model, self._size = model, size
        self._ids = [model.camera(name).id for name in names]
        self._whole = mujoco.MjrRect(0, 0, size, size * len(names))
        model.vis.global_.offwidth, model.vis.global_.offheight = self._whole.width, self._whole.height
        for forgotten in [owner for owner in _open if owner() is None]:
            _free(forgotten)
        self._gl = open_context(self._whole.width, self._whole.height)
        self._context = mujoco.MjrContext(model, mujoco.mjtFontScale.mjFONTSCALE_50)
        self._handle = weakref.ref(self)
        _open[self._handle] = self._gl, self._context
        atexit.register(_free, self._handle)
        mujoco.mjr_setBuffer(mujoco.mjtFramebuffer.mjFB_OFFSCREEN, self._context)
        self._scene = mujoco.MjvScene(model, maxgeom=model.ngeom + 1)
        self._options = mujoco.MjvOption()
        self._options.flags[mujoco.mjtVisFlag.mjVIS_TENDON] = False
        self._view = mujoco.MjvCamera()
        self._view.type = mujoco.mjtCamera.mjCAMERA_FIXED

    def draw(self, data: mujoco.MjData) -> np.ndarray:
        """Return RGB images (cameras, size, size, 3)."""
        self._gl.make_current()
        for row, camera_id in enumerate(self._ids):
            self._view.fixedcamid = camera_id
            mujoco.mjv_updateScene(
                self._model, data, self._options, None, self._view, mujoco.mjtCatBit.mjCAT_ALL, self._scene
            )
            mujoco.mjr_render(mujoco.MjrRect(0, row * self._size, self._size, self._size), self._scene, self._context)
        pixels = np.empty((self._whole.height, self._size, 3), np.uint8)
        mujoco.mjr_readPixels(pixels, None, self._whole, self._context)
        return pixels.reshape(-1, self._size, self._size, 3)[:, ::-1].copy()

    def close(self) -> None:
        _free(self._handle)


def _free(owner: "weakref.ref[CameraArray]") -> None:
    if owner in _open:
        gl, context = _open.pop(owner)
        gl.make_current()
        context.free()
        gl.free()
