import os
import subprocess
import sys

import pytest

from dreamavoid_gym import DreamAvoidError
from dreamavoid_gym.envs import gl

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="Only Linux has to find a GL library.")


def test_a_headless_machine_needs_no_setting_even_if_mujoco_came_first(plug_id):
    bare = {key: value for key, value in os.environ.items() if key not in ("MUJOCO_GL", "PYOPENGL_PLATFORM", "DISPLAY")}
    code = f"import mujoco, gymnasium, dreamavoid_gym; env = gymnasium.make({plug_id!r})"
    code += "; print(env.reset()[0]['images']['front'].std())"
    done = subprocess.run([sys.executable, "-c", code], env=bare, capture_output=True, text=True, check=True)
    assert float(done.stdout) > 10
    assert "Traceback" not in done.stderr


def test_a_missing_library_is_an_error_naming_the_package(monkeypatch):
    monkeypatch.delenv("MUJOCO_GL", raising=False)
    monkeypatch.setattr(gl, "find_library", lambda name: None)
    with pytest.raises(DreamAvoidError, match="apt-get install libegl1"):
        gl.open_context(8, 8)


def test_triton_is_loaded_before_the_gl_driver(plug_id, tmp_path):
    """A stand-in for Triton reports what is mapped, since the real one would crash in the wrong order."""
    (tmp_path / "triton.py").write_text("print('libLLVM' in open('/proc/self/maps').read())")
    code = f"import gymnasium, dreamavoid_gym; gymnasium.make({plug_id!r})"
    env = {key: value for key, value in os.environ.items() if key not in ("MUJOCO_GL", "PYOPENGL_PLATFORM")}
    done = subprocess.run([sys.executable, "-c", code], env=env | {"PYTHONPATH": str(tmp_path)}, capture_output=True)
    assert done.stdout == b"False\n"
