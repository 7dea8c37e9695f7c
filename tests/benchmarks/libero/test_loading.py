import os
import subprocess
import sys
from importlib import metadata

import gymnasium as gym
import pytest

from benchmarks.libero import ENV_ID, checks
from benchmarks.libero.assets import ASSETS_VARIABLE, FOLDERS, find_assets
from dreamavoid_gym.errors import DreamAvoidError

pytestmark = pytest.mark.libero


def test_a_fresh_process_is_silent_and_leaves_nothing_behind(tmp_path, pytestconfig):
    home, temporary = tmp_path / "home", tmp_path / "tmp"
    home.mkdir()
    temporary.mkdir()
    variables = {name: value for name, value in os.environ.items() if name not in ("MUJOCO_GL", "PYOPENGL_PLATFORM")}
    variables |= {"HOME": str(home), "TMPDIR": str(temporary), ASSETS_VARIABLE: checks.assets_folder()}
    code = f"import gymnasium as gym; env = gym.make({ENV_ID!r}, fast_images=True); env.reset(seed=0)"
    done = subprocess.run(
        [sys.executable, "-c", code], cwd=pytestconfig.rootpath, env=variables, capture_output=True, timeout=120
    )
    assert (done.returncode, done.stdout, done.stderr) == (0, b"", b"")
    assert not (home / ".libero").exists()
    assert not [path for path in home.rglob("*") if path.is_file() and ".cache" not in path.parts]
    assert not list(temporary.iterdir())


def test_a_missing_package_gives_the_install_command(monkeypatch):
    def version(name):
        raise metadata.PackageNotFoundError(name)

    monkeypatch.setattr(metadata, "version", version)
    with pytest.raises(DreamAvoidError, match=r"not installed\. Run: pip install hf-libero==0\.1\.6"):
        gym.make(ENV_ID)


def test_another_mujoco_is_refused(monkeypatch):
    monkeypatch.setattr(metadata, "version", {"hf-libero": "0.1.6", "robosuite": "1.4.0", "mujoco": "3.3.7"}.get)
    with pytest.raises(DreamAvoidError, match=r"needs mujoco==3\.3\.2, but 3\.3\.7 is installed"):
        gym.make(ENV_ID)


def test_a_wrong_or_incomplete_assets_folder_says_where_to_get_them(tmp_path, monkeypatch):
    monkeypatch.setenv(ASSETS_VARIABLE, str(tmp_path))
    with pytest.raises(DreamAvoidError, match=r"lacks articulated_objects.*lerobot/libero-assets"):
        gym.make(ENV_ID)
    for name in FOLDERS:
        (tmp_path / name).mkdir()
    with pytest.raises(DreamAvoidError, match=r"(?s)incomplete.*lerobot/libero-assets"):
        gym.make(ENV_ID)


def test_an_interrupted_download_is_an_error_then_resumes_and_is_not_repeated(tmp_path, monkeypatch):
    calls = []

    def download(dataset, repo_type, local_dir):
        calls.append((dataset, repo_type))
        for name in FOLDERS:
            (local_dir / name).mkdir(parents=True, exist_ok=True)
        if len(calls) == 1:
            raise ConnectionError("connection reset")

    monkeypatch.setattr("huggingface_hub.dataset_info", lambda dataset, timeout: None)
    monkeypatch.setattr("huggingface_hub.snapshot_download", download)
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.delenv(ASSETS_VARIABLE, raising=False)
    with pytest.raises(DreamAvoidError, match=f"(?s)connection reset.*{ASSETS_VARIABLE}"):
        find_assets(tmp_path)
    assert find_assets(tmp_path) == find_assets(tmp_path) == (tmp_path / ".cache/libero/assets").resolve()
    assert calls == [("lerobot/libero-assets", "dataset")] * 2
