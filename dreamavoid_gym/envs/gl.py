"""An OpenGL context on any machine, with or without a screen."""

import importlib
import os
import sys
from contextlib import suppress
from ctypes.util import find_library
from pathlib import Path
from typing import Any

from dreamavoid_gym.errors import DreamAvoidError

INSTALL_HINT = (
    "On Debian or Ubuntu: apt-get install libegl1 libegl-mesa0 libgl1 libgl1-mesa-dri. "
    "On Fedora: dnf install mesa-libEGL mesa-libGL mesa-dri-drivers."
)


def load_triton_first() -> None:
    """Prevent a segfault. torch's default Linux build imports Triton with its first optimiser, and Triton's own LLVM
    crashes if Mesa has loaded the system's by then. In the other order they get along.
    """
    if sys.platform != "linux" or "triton" in sys.modules:
        return
    if b"libLLVM" not in Path("/proc/self/maps").read_bytes():  # Otherwise this import would be the crash.
        with suppress(ImportError):  # CPU builds have none, and torch 2.4's needs setuptools without saying so.
            importlib.import_module("triton")


def choose_backend() -> str:
    """Return MuJoCo's GL backend, and name it in `MUJOCO_GL` for simulators that read it. A user's choice stands."""
    load_triton_first()
    if not os.environ.get("MUJOCO_GL"):
        if sys.platform != "linux":
            os.environ["MUJOCO_GL"] = "cgl" if sys.platform == "darwin" else "glfw"
        elif find_library("EGL"):
            os.environ["MUJOCO_GL"] = "egl"
        elif find_library("OSMesa"):
            os.environ["MUJOCO_GL"] = "osmesa"
        else:
            raise DreamAvoidError(f"Rendering needs libEGL, which is not installed. {INSTALL_HINT}")
    return os.environ["MUJOCO_GL"].strip().lower()


def open_context(width: int, height: int) -> Any:
    """Return a current GL context. The backend is imported by name, so it works after `import mujoco` too."""
    backend = choose_backend()
    module = f"mujoco.{backend}" if backend in ("egl", "osmesa", "cgl") else "mujoco.glfw"
    try:
        context = importlib.import_module(module).GLContext(width, height)
        context.make_current()
    except (ImportError, AttributeError, OSError, RuntimeError) as error:
        raise DreamAvoidError(f"Cannot start OpenGL through {backend}: {error}\n{INSTALL_HINT}") from error
    return context


def renderer_name() -> str:
    """Open a context and name its driver: images differ between drivers, and a software one is slow."""
    context = open_context(16, 16)
    from OpenGL import GL  # Only now, since the backend must be chosen first.

    name = f"{GL.glGetString(GL.GL_RENDERER).decode()} through {choose_backend()}"
    context.free()
    return name
