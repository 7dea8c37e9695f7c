"""What the command decides before its first episode."""

import socket
from importlib import metadata

import pytest
from simpler_policies import ACTIONS, LANGUAGE, Checkpoint, descend, groot_server

from benchmarks.simplerenv import __main__ as command
from benchmarks.simplerenv import checks, renderer
from benchmarks.simplerenv.__main__ import Simpler
from dreamavoid_gym import DreamAvoidError, DreamAvoidWrapper


@pytest.fixture
def runs(monkeypatch):
    """Pass the simulator's checks, and note each run instead of making it."""
    noted = []
    monkeypatch.setattr(checks, "CHECKS", {})
    monkeypatch.setattr(command, "findings", lambda: {"assets": "STAND-INS"})
    monkeypatch.setattr(renderer, "vulkan_device", lambda: renderer.Device("an old GPU", traces_rays=False))
    monkeypatch.setattr(Simpler, "run_tasks", lambda self, name, tasks, recipe: noted.append((self, tasks)))
    return noted


@pytest.fixture(scope="module")
def servers():
    with groot_server(Checkpoint("bridge", descend)) as bridge, groot_server(Checkpoint("fractal", descend)) as fractal:
        yield {"bridge": bridge, "fractal": fractal}


def test_the_defaults_are_the_published_protocol():
    bare = Simpler()
    assert (bare.policy, bare.methods) == ("tcp://127.0.0.1:5555", "base,dreamavoid")
    assert (bare.episodes, bare.max_steps, bare.raster) == (200, 300, False)


def test_with_no_simulator_and_no_server_it_says_what_to_install_and_what_to_start(monkeypatch):
    def absent(name):
        raise metadata.PackageNotFoundError(name)

    monkeypatch.setattr(metadata, "version", absent)
    with socket.socket() as idle, pytest.raises(DreamAvoidError, match=r"(?s)git clone.*pip install.*run_gr00t_server"):
        idle.bind(("127.0.0.1", 0))
        Simpler(policy=f"tcp://127.0.0.1:{idle.getsockname()[1]}?timeout=0.05").run()


@pytest.mark.parametrize(
    ("suite", "other", "count", "replan"), [("bridge", "fractal", 7, 4), ("fractal", "bridge", 5, 1)]
)
def test_without_tasks_it_runs_the_robot_that_the_server_drives(runs, servers, capsys, suite, other, count, replan):
    Simpler(policy=servers[suite], raster=True).run()
    ((run, tasks),) = runs
    assert run.policy == f"{servers[suite]}?replan={replan}"
    assert [task.name.partition("/")[0] for task in tasks] == [suite] * count
    notes = capsys.readouterr().err
    assert f"Leaving out the {other} tasks" in notes
    assert "STAND-INS" in notes


def test_two_servers_run_both_robots_in_folders_of_their_own(runs, servers, tmp_path):
    Simpler(policy=servers["bridge"], fractal_policy=servers["fractal"], raster=True, out=tmp_path).run()
    assert [(run.out, len(tasks)) for run, tasks in runs] == [(tmp_path / "bridge", 7), (tmp_path / "fractal", 5)]


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ({"tasks": "all", "raster": True}, "cannot run the fractal tasks"),
        ({"tasks": "bridge"}, "ray tracing, which an old GPU cannot do"),
        ({"policy": "small"}, "SimplerEnv has none"),
    ],
)
def test_what_would_fail_late_is_refused_before_the_first_task(runs, servers, flags, message):
    with pytest.raises(DreamAvoidError, match=message):
        Simpler(**{"policy": servers["bridge"], **flags}).run()
    assert not runs


@pytest.mark.parametrize("task", ["bridge/stack_cube", "fractal/move_near"])
def test_groots_server_gets_each_number_under_its_name_and_its_actions_keep_their_order(no_simulator, make, task):
    served = Checkpoint(task.partition("/")[0], lambda state: range(len(ACTIONS)))
    observation, _ = make(task).reset(seed=0)
    with groot_server(served) as url:
        assert DreamAvoidWrapper(url, method="base")(observation) == pytest.approx(range(7), abs=0.01)
    (batch,) = served.batches
    assert [batch["state"][name].item() for name in served.states] == list(observation["state"])
    assert batch["language"] == {LANGUAGE: [["pick thing 0"]]}
