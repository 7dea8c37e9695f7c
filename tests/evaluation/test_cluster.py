import os
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import uuid
from pathlib import Path

import commands
import mishaps
import pytest

from benchmarks.builtin.__main__ import Builtin
from dreamavoid_gym.cli.main import main, run_command
from dreamavoid_gym.evaluation.results import load_results

pytestmark = pytest.mark.ray

MARK = uuid.uuid4().hex
LOCAL_ONLY = {"RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0", "RAY_USAGE_STATS_ENABLED": "0"}
UNLUCKY = [f"--env={mishaps.UNLUCKY}", f"--policy={mishaps.PILOT}"]


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]


@pytest.fixture(scope="module")
def cluster():
    """A node on loopback. It has its own working folder, so the tests' relative paths lead nowhere on it."""
    with tempfile.TemporaryDirectory() as home, pytest.MonkeyPatch.context() as patch:  # Its sockets need a short path.
        # Without this file Ray asks cloud providers' metadata services where it runs, even with statistics off.
        Path(home, "ray_bootstrap_config.yaml").write_text("provider: {type: local}")
        token = {"RAY_AUTH_MODE": "token", "RAY_AUTH_TOKEN": uuid.uuid4().hex}
        for name, value in (LOCAL_ONLY | token | {"HOME": home}).items():
            patch.setenv(name, value)
        port, log = free_port(), Path(home, "log")
        options = f"--head --block --node-ip-address=127.0.0.1 --port={port} --num-cpus=2 --temp-dir={home} "
        options += "--include-dashboard=false --disable-usage-stats --object-store-memory=100000000"
        variables = {commands.MARK: MARK, "PYTHONPATH": str(Path(mishaps.__file__).parent), "PYTHONUNBUFFERED": "1"}
        variables |= {"SEGFAULTS": "101", "HANGS": "102"}
        with log.open("w") as output:
            command = [sys.executable, "-m", "ray.scripts.scripts", "start", *options.split()]
            node = subprocess.Popen(command, cwd=home, env=os.environ | variables, stdout=output)
        try:
            commands.wait_for(lambda: node.poll() is not None or "runtime started" in log.read_text())
            assert node.poll() is None, log.read_text()
            yield f"--ray=127.0.0.1:{port}"
        finally:
            node.terminate()
            node.wait(60)
            commands.wait_for(lambda: not commands.marked(MARK))


@pytest.fixture(autouse=True)
def no_worker_remains(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    yield
    signs = "forkserver", "ray::_Host", "sleep\0"
    commands.wait_for(lambda: not any(sign in line for line in commands.marked(MARK) for sign in signs), 30)


def test_a_killed_run_on_ray_resumes_to_the_results_of_one_process(cluster, checkpoint):
    shutil.copytree(checkpoint.folder, "weights")
    arguments = [*commands.PLUG, "--episodes=10", "--checkpoint=weights"]
    run_command(Builtin, [*arguments, "--workers=1", "--out=unbroken"])
    arguments += [cluster, "--out=run"]
    signals = signal.SIGKILL, signal.SIGINT
    commands.kill_at_random("benchmarks.builtin", arguments, Path("run"), "episodes/*/*/*.json", signals, 5, seed=3)
    run_command(Builtin, [*arguments, "--workers=3"])  # The cluster has room for two.
    assert commands.run_content(Path("run")) == commands.run_content(Path("unbroken"))


def test_training_on_ray_gives_the_same_episodes_and_weights(cluster):
    main(["train", *UNLUCKY, *commands.TINY_RECIPE, "--out=here"])
    main(["train", *UNLUCKY, *commands.TINY_RECIPE, cluster, "--workers=2", "--out=there"])
    assert commands.training_content(Path("there")) == commands.training_content(Path("here"))


def test_a_segfault_or_a_hang_on_a_node_costs_one_episode(cluster):
    main(["eval", *UNLUCKY, "--methods=base", "--seed=100", "--episodes=4", cluster, "--hang-seconds=1", "--out=run"])
    assert [result.success is None for result in load_results(Path("run"))] == [False, True, True, False]


@pytest.mark.parametrize(("address", "message"), [("127.0.0.1:{port}", "refused"), ("127.0.0.1", "HOST:PORT")])
def test_a_wrong_address_is_one_clear_message(capsys, address, message):
    with pytest.raises(SystemExit, match="2"):
        main(["eval", *UNLUCKY, "--methods=base", "--ray", address.format(port=free_port())])
    assert message in capsys.readouterr().err
