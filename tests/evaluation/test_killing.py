import os
import signal

import commands
import mishaps
import pytest

from benchmarks.builtin.__main__ import Builtin
from dreamavoid_gym.cli.main import main, run_command

EPISODES = "episodes/*/*/*.json"


@pytest.fixture(scope="module")
def unbroken(tmp_path_factory):
    out = tmp_path_factory.mktemp("unbroken")
    run_command(Builtin, [*commands.PLUG, "--episodes=10", "--workers=1", f"--out={out}"])
    return commands.run_content(out)


@pytest.mark.parametrize(
    ("workers", "signals"), [(1, [signal.SIGKILL, signal.SIGTERM]), (2, [signal.SIGINT, signal.SIGKILL])]
)
def test_a_killed_run_resumes_to_the_same_results(unbroken, tmp_path, workers, signals):
    arguments = [*commands.PLUG, "--episodes=10", f"--workers={workers}", f"--out={tmp_path}"]
    commands.kill_at_random("benchmarks.builtin", arguments, tmp_path, EPISODES, signals, 5, seed=workers)
    assert 2 <= len(list(tmp_path.glob(EPISODES))) < 20
    run_command(Builtin, arguments)
    assert commands.run_content(tmp_path) == unbroken


def test_killed_training_resumes_to_the_same_episodes_and_weights(tmp_path):
    arguments = ["train", f"--env={mishaps.UNLUCKY}", f"--policy={mishaps.PILOT}", *commands.TINY_RECIPE]
    main([*arguments, f"--out={tmp_path / 'unbroken'}"])
    out = tmp_path / "broken"
    arguments += ["--workers=2", f"--out={out}"]
    commands.kill_at_random(None, arguments, out, "[re]*/*.npz", [signal.SIGKILL], 30, seed=0)
    cut = next(out.glob("demonstrations/*.npz")), out / "training.json", next(out.glob("scratch/*.safetensors"))
    for path in (*cut, out / "scratch" / "first" / "checkpoint" / "trigger.safetensors"):  # As a power cut might.
        os.truncate(path, path.stat().st_size // 2)
    (out / "rollouts" / ".1.npz.1.draft").touch()
    main(arguments)
    assert commands.training_content(out) == commands.training_content(tmp_path / "unbroken")


def test_a_second_run_is_refused_and_a_hung_simulator_dies_with_the_first(tmp_path, capsys):
    log, out = tmp_path / "log", tmp_path / "run"
    arguments = ["eval", f"--env={mishaps.UNLUCKY}", f"--policy={mishaps.PILOT}", "--methods=base", "--episodes=3"]
    arguments.append(f"--out={out}")
    with commands.started(None, arguments, HANGS="1", MISHAP_LOG=str(log)) as process:
        commands.wait_for(lambda: log.exists() and "hanging" in log.read_text())
        with pytest.raises(SystemExit, match="2"):
            main(arguments)
        assert "Another run is working in" in capsys.readouterr().err
        process.kill()
    main(arguments)
    assert len(list(out.glob(EPISODES))) == 3
