import os
import sys
from importlib import metadata
from pathlib import Path
from types import SimpleNamespace

import gymnasium as gym
import pytest

from benchmarks.robotwin import ENV_ID, checks, env, renderer

HERE = Path(__file__).parent
sys.path.append(str(HERE))  # ROBOTWIN_PLANNER and the miniature's files name modules that are here.

from mini_robotwin import Task, write_checkout  # noqa: E402


def take_robotwin_modules():
    return {name: sys.modules.pop(name) for name in list(sys.modules) if name.partition(".")[0] == "envs"}


@pytest.fixture
def mini(tmp_path, monkeypatch):
    """A miniature checkout, on a machine that seems to have RoboTwin's packages and a renderer."""
    root, shaders = tmp_path / "Robo Twin", []
    write_checkout(root)
    versions = {"sapien": "3.0.0b1", "mplib": "0.2.1", "numpy": "1.26.4"}
    monkeypatch.setenv("ROBOTWIN_CHECKOUT", str(root))
    monkeypatch.setenv("ROBOTWIN_SEED_CACHE", str(tmp_path / "seed cache"))
    monkeypatch.setenv("ROBOTWIN_PLANNER", "builtins:object")
    monkeypatch.setattr(metadata, "version", lambda name, own=metadata.version: versions.get(name) or own(name))
    monkeypatch.setattr(checks, "MODULES", {})
    for module in (env, renderer):
        monkeypatch.setattr(module, "check_renderer", lambda: "a GPU")
    monkeypatch.setitem(checks.CHECKS, "renderer", lambda: "a GPU")
    monkeypatch.setitem(checks.CHECKS, "tasks", checks.check_tasks)
    monkeypatch.setitem(
        sys.modules, "sapien", SimpleNamespace(render=SimpleNamespace(set_camera_shader_dir=shaders.append))
    )
    monkeypatch.setattr("benchmarks.robotwin.scene.gc", SimpleNamespace(collect=tuple))
    monkeypatch.setattr(Task, "fates", {})
    monkeypatch.setattr(Task, "log", [])
    real_modules = take_robotwin_modules()
    yield SimpleNamespace(
        root=root,
        versions=versions,
        shaders=shaders,
        fates=Task.fates,
        events=lambda kind: [detail for event, detail in Task.log if event == kind],
        make=lambda task="short", **options: gym.make(ENV_ID, task=task, **options).unwrapped,
    )
    take_robotwin_modules()
    sys.modules.update(real_modules)


@pytest.fixture
def real(tmp_path, monkeypatch):
    """Return a maker of real envs. Raster images and the IK planner let them run without a GPU."""
    if not os.environ.get("ROBOTWIN_CHECKOUT"):
        pytest.skip("ROBOTWIN_CHECKOUT is not set")
    monkeypatch.setenv("ROBOTWIN_SEED_CACHE", str(tmp_path / "seeds"))
    monkeypatch.setenv("ROBOTWIN_PLANNER", "ik_planner:IkPlanner")
    monkeypatch.setenv("PYTHONPATH", str(HERE), prepend=os.pathsep)
    return lambda task: gym.make(ENV_ID, task=task, raster=True).unwrapped
