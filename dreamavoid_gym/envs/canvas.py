"""An offscreen buffer that MuJoCo draws one model into, with a GL context of its own."""

import atexit
import weakref
from typing import Any

import mujoco

from dreamavoid_gym.envs.gl import open_context

# MuJoCo frees its buffers in whichever GL context is current, so the garbage collector must never get to do it:
# it could wipe another environment's. Those of a forgotten canvas wait here until the next one is made.
_open: dict["weakref.ref[Canvas]", tuple[Any, Any]] = {}


class Canvas:
    """It has the size of the model's offscreen buffer."""

    def __init__(self, model: mujoco.MjModel) -> None:
        for forgotten in [owner for owner in _open if owner() is None]:
            _free(forgotten)
        self._gl = open_context(model.vis.global_.offwidth, model.vis.global_.offheight)
        self.context = mujoco.MjrContext(model, mujoco.mjtFontScale.mjFONTSCALE_50)
        self._handle = weakref.ref(self)
        _open[self._handle] = self._gl, self.context
        atexit.register(_free, self._handle)  # Registered after MuJoCo's own EGL shutdown, so it runs before it.
        mujoco.mjr_setBuffer(mujoco.mjtFramebuffer.mjFB_OFFSCREEN, self.context)

    def make_current(self) -> None:
        self._gl.make_current()

    def close(self) -> None:
        _free(self._handle)


def _free(owner: "weakref.ref[Canvas]") -> None:
    if owner in _open:
        gl, context = _open.pop(owner)
        gl.make_current()
        context.free()
        gl.free()
