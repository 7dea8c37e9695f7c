import json
import socket
import threading
from contextlib import contextmanager
from functools import partial

import numpy as np
import pytest
from websockets.sync.server import serve

from benchmarks.robotwin import checks, renderer
from benchmarks.robotwin.__main__ import RoboTwin
from benchmarks.robotwin.checkout import CAMERAS, ROBOT, SETTING, STEP_LIMITS
from benchmarks.robotwin.tasks import parse_tasks
from dreamavoid_gym.cli.main import main, run_command
from dreamavoid_gym.errors import DreamAvoidError
from dreamavoid_gym.evaluation.outcome import run_episode
from dreamavoid_gym.transport.wire import pack, unpack


@pytest.fixture
def nobody():
    with socket.socket() as idle:
        idle.bind(("127.0.0.1", 0))
        yield f"ws://127.0.0.1:{idle.getsockname()[1]}"


@pytest.fixture
def refusal(capsys, nobody, tmp_path):
    def run(*flags):
        with pytest.raises(SystemExit, match="2"):
            run_command(RoboTwin, ["--policy", nobody, "--out", str(tmp_path / "run"), *flags])
        assert not (tmp_path / "run").exists()
        return capsys.readouterr().err

    return run


@contextmanager
def like_openpis_server(requests, height):
    def talk(connection):
        connection.send(pack({}))
        for message in connection:
            requests.append(unpack(message))
            connection.send(pack({"actions": np.full((50, 14), height)}))

    with serve(talk, "127.0.0.1", 0, max_size=None, compression=None) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"ws://127.0.0.1:{server.socket.getsockname()[1]}"


def first_episode(monkeypatch, height):
    """Return the result of the command's first episode, played in this process, and what the server was sent."""
    setups, requests = [], []
    monkeypatch.setattr(RoboTwin, "run_and_report", lambda self, made, home: setups.extend(made))
    with like_openpis_server(requests, height) as url:
        run_command(RoboTwin, ["--tasks", "long", "--methods", "base", "--policy", url])
        try:
            return run_episode(setups[0], "base", 0), requests
        finally:
            setups[0].policy.close()


def test_all_is_the_papers_eight_and_other_tasks_go_by_name():
    assert len(parse_tasks("all")) == 8
    assert parse_tasks("lift_pot, all,stamp_seal") == ["lift_pot", *parse_tasks("all")]
    assert (RoboTwin().tasks, RoboTwin().episodes, RoboTwin().raster) == ("all", 100, False)


def test_openpis_server_gets_what_robotwins_own_client_sends_every_25_steps(mini, monkeypatch):
    result, requests = first_episode(monkeypatch, 0.5)
    assert (result.success, [decision["step"] for decision in result.decisions]) == (False, [0, 25, 50])
    images = {name: (image.shape, image[0, 0, 0]) for name, image in requests[0]["images"].items()}
    shape = (3, 240, 320)
    assert images == {"cam_high": (shape, 10), "cam_left_wrist": (shape, 20), "cam_right_wrist": (shape, 30)}
    assert requests[0]["state"].shape == (14,) and requests[0]["prompt"].startswith("unseen thing")


def test_a_crash_is_an_error_and_not_a_failure(mini, monkeypatch):
    result, _ = first_episode(monkeypatch, -9.5)
    assert result.success is None and "the simulator broke" in result.error


def test_with_nothing_installed_one_try_gives_every_command(refusal, monkeypatch):
    monkeypatch.delenv("ROBOTWIN_CHECKOUT", raising=False)
    said = refusal("--tasks", "all", "--episodes", "100")
    steps = (
        "git clone",
        "sapien==3.0.0b1",
        "v0.7.8",
        "_download_assets.sh",
        "export ROBOTWIN_CHECKOUT",
        "dreamavoid serve",
    )
    assert [step for step in steps if step not in said] == []


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        (["--tasks", "lift_pott"], "Unknown RoboTwin task 'lift_pott'"),
        (["--tasks", "../x"], "not the name of a RoboTwin task"),
        (["--episodes", "1001"], "not a RoboTwin test seed"),
    ],
)
def test_bad_flags_are_refused(mini, refusal, flags, words):
    assert words in refusal(*flags)


@pytest.mark.parametrize(
    ("name", "old", "new", "words"),
    [
        (STEP_LIMITS, "900", "1000", "hanging_mug gets 1000 steps"),
        (SETTING, '"random_light": false', '"random_light": true', "random_light is True"),
        (SETTING, "aloha-agilex", "piper", "the robot is ['piper']"),
        (SETTING, '"camera"', '"cameras"', "an entry is missing"),
        (SETTING, "{", "[", "Cannot read"),
        (CAMERAS, "320", "640", "the head camera is"),
        (f"{ROBOT}/robot.urdf", "link.dae", "gone.dae", "gone.dae"),
        ("envs/stamp_seal.py", "...", "model = '100_seal'", "stamp_seal needs the meshes"),
    ],
)
def test_edits_that_change_scores_and_missing_assets_are_refused(mini, refusal, name, old, new, words):
    (mini.root / name).write_text((mini.root / name).read_text().replace(old, new))
    assert words in refusal()


def test_only_the_named_tasks_need_their_objects_and_all_of_each(mini, refusal):
    (mini.root / "envs/stamp_seal.py").write_text("model = '100_seal'")
    assert "assets" not in refusal("--tasks", "handover_block")
    seal = mini.root / "assets/objects/100_seal"
    seal.mkdir()
    for name, complete in (("base0.glb", False), ("model_data0.json", True)):
        (seal / name).touch()
        assert ("assets are incomplete" not in refusal()) == complete


@pytest.mark.parametrize(("name", "version"), [("sapien", "2.2.2"), ("mplib", "0.1.1"), ("numpy", "2.0.0")])
def test_other_versions_are_refused(mini, refusal, name, version):
    mini.versions[name] = version
    assert f"but {version} is installed. Run: pip install" in refusal()


def test_a_missing_import_or_planner_is_named(mini, refusal, monkeypatch):
    monkeypatch.setenv("ROBOTWIN_PLANNER", "builtins:nothing")
    assert "Cannot load ROBOTWIN_PLANNER" in refusal()
    monkeypatch.setattr(checks, "MODULES", {"absent_module": "absent"})
    assert "cannot import absent_module" in refusal()


def test_a_crashing_driver_is_a_message(monkeypatch):
    monkeypatch.setattr(renderer, "_VULKAN_PROBE", "import os; os._exit(139)")
    with pytest.raises(DreamAvoidError, match=r"exit code 139.*VK_ICD_FILENAMES"):
        renderer.check_renderer.__wrapped__()


def test_a_device_without_ray_tracing_needs_raster(mini, monkeypatch):
    monkeypatch.setattr(renderer, "check_renderer", partial(str, "Old GPU without ray tracing"))
    with pytest.raises(DreamAvoidError, match="--raster"):
        mini.make().reset(seed=0)
    assert mini.make(raster=True).reset(seed=0)[1]["scene_seed"] == 100000


def test_the_doctor_lists_each_check_and_fails_without_a_server(mini, nobody, capsys):
    with pytest.raises(SystemExit, match="1"):
        main(["doctor", "robotwin", "--policy", nobody, "--json"])
    found = {finding["name"]: finding["ok"] for finding in json.loads(capsys.readouterr().out)["robotwin"]}
    assert found == dict.fromkeys(["checkout", "versions", "robot", "renderer", "planner", "tasks"], True) | {
        "server": False
    }
