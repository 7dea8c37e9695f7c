"""Draw LIBERO's two cameras on demand, from a copy of the pose, so that drawing cannot touch the physics."""

import mujoco
import numpy as np
from PIL import Image

from benchmarks.libero.scene import Sensed
from benchmarks.libero.simplify import simplify_appearance
from dreamavoid_gym.envs.canvas import Canvas

CAMERAS = {"front": "agentview", "wrist": "robot0_eye_in_hand"}
RENDER_SIZE = 256
PUBLISHED_SIZE = 224
FAST_SIZE = 64


class Cameras:
    def __init__(self, model: mujoco.MjModel, fast: bool) -> None:
        self.size = FAST_SIZE if fast else PUBLISHED_SIZE
        self._model, self._fast = model, fast
        self._data = mujoco.MjData(model)
        if fast:
            simplify_appearance(model)
        self._canvas = Canvas(model)
        self._scene = mujoco.MjvScene(model, maxgeom=1000)
        self._options = mujoco.MjvOption()
        self._options.geomgroup[0] = 0  # Collision shapes.
        self._camera = mujoco.MjvCamera()
        self._camera.type = mujoco.mjtCamera.mjCAMERA_FIXED
        if fast:
            for effect in ("SHADOW", "REFLECTION", "SKYBOX", "HAZE"):
                self._scene.flags[getattr(mujoco.mjtRndFlag, f"mjRND_{effect}")] = 0

    def images(self, sensed: Sensed) -> dict[str, np.ndarray]:
        """Return what a policy sees: each camera as (size, size, 3) uint8."""
        if self._fast:
            return {name: self.draw(sensed, name, FAST_SIZE) for name in CAMERAS}
        drawn = {name: Image.fromarray(self.draw(sensed, name, RENDER_SIZE)) for name in CAMERAS}
        size = (PUBLISHED_SIZE, PUBLISHED_SIZE)
        return {name: np.array(image.resize(size, Image.Resampling.BILINEAR)) for name, image in drawn.items()}

    def draw(self, sensed: Sensed, camera: str, size: int) -> np.ndarray:
        """Return one camera's picture turned by 180°, as the published policies were trained on it."""
        model, data = self._model, self._data
        data.qpos[:] = sensed.qpos
        mujoco.mj_kinematics(model, data)
        mujoco.mj_comPos(model, data)
        mujoco.mj_camlight(model, data)
        self._camera.fixedcamid = model.camera(CAMERAS[camera]).id

        # LIBERO lights a stove after its cameras have fired, so the flame shows one step late.
        current = model.site_rgba.copy()
        model.site_rgba[:] = sensed.site_rgba
        mujoco.mjv_updateScene(model, data, self._options, None, self._camera, mujoco.mjtCatBit.mjCAT_ALL, self._scene)
        model.site_rgba[:] = current

        viewport, pixels = mujoco.MjrRect(0, 0, size, size), np.empty((size, size, 3), np.uint8)
        self._canvas.make_current()
        mujoco.mjr_render(viewport, self._scene, self._canvas.context)
        mujoco.mjr_readPixels(pixels, None, viewport, self._canvas.context)
        return np.ascontiguousarray(pixels[::-1, ::-1])

    def close(self) -> None:
        self._canvas.close()
