import json
import subprocess
import sys

import av
import pytest
import toys

from dreamavoid_gym import BUILTIN_TASKS, METHODS
from dreamavoid_gym.cli.main import main


@pytest.mark.parametrize("episodes", [2, 1], ids=["that seed is in the run", "it is beyond"])
def test_the_demo_runs_every_method_and_films_a_failure_avoided(tmp_path, capsys, episodes):
    main(["demo", "--seed", "10", "--episodes", str(episodes), "--workers", "1", "--out", str(tmp_path)])
    table = capsys.readouterr().out
    assert all(method in table for method in METHODS)
    assert "oracle (yardstick)" in table
    with av.open(str(tmp_path / "failure-avoided.mp4")) as video:
        last = [frame.to_ndarray(format="rgb24") for frame in video.decode(video=0)][-1].astype(int)
    upper, lower = last[20, -20], last[len(last) // 2 + 20, -20]
    assert upper[0] > 2 * upper[1] and lower[1] > 2 * lower[0]  # A red banner above a green one.
    assert ("<video" in (tmp_path / "report.html").read_text("utf-8")) == (episodes == 2)


@pytest.mark.parametrize("env", BUILTIN_TASKS.values())
def test_the_shipped_weights_remove_most_failures(env, tmp_path, capsys, monkeypatch):
    monkeypatch.setattr("dreamavoid_gym.reporting.filming.film_examples", lambda *_: None)  # The demo's test films.
    main(["eval", "--env", env, "--episodes", "60", "--seed", "1000", "--workers", "1", "--out", str(tmp_path)])
    capsys.readouterr()
    main(["report", str(tmp_path), "--json"])
    report = json.loads(capsys.readouterr().out)
    base, ours = (1 - report["methods"][name]["rate"] for name in ("base", "dreamavoid"))
    # The cap task loses about 60% of its failures, which 60 episodes cannot tell from half.
    share, p = (0.75, 0.05) if "Cap" in env else (0.5, 0.001)
    assert ours < share * base
    assert report["comparisons"][0]["mcnemar_p"] < p


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--methods", "base,best"], "Unknown method 'best'"),
        (["--methods", "dreamavoid"], "needs a checkpoint"),
        (["--methods", "base", "--checkpoint", "nowhere"], "nowhere is not a checkpoint"),
        (["--methods", "base", "--seed", "-3"], "Test seeds run from 0"),
        (["--methods", "base", "--workers", "0"], "--workers"),
    ],
)
def test_a_mistake_is_one_clear_message(tmp_path, capsys, arguments, message):
    with pytest.raises(SystemExit, match="2"):
        main(["eval", "--env", toys.LANDING, "--policy", "python:toys.shaky_pilot", "--out", str(tmp_path), *arguments])
    assert message in capsys.readouterr().err


def test_the_builtin_benchmark_runs_as_a_module(tmp_path):
    command = [sys.executable, "-m", "benchmarks.builtin", "--tasks", "all", "--episodes", "1", "--out", str(tmp_path)]
    assert "dreamavoid" in subprocess.run(command, capture_output=True, text=True, check=True).stdout
    assert len(list(tmp_path.glob("episodes/charger/*/*.json"))) == 12
    assert "real-robot figures do not compare" in (tmp_path / "report.html").read_text("utf-8")


@pytest.mark.parametrize(
    ("module", "unwanted"),
    [("cli.main", {"torch", "tyro"}), ("cli.train", {"torch"}), ("wrapper", {"dreamavoid_gym.learning", "mujoco"})],
)
def test_imports_point_one_way(module, unwanted):
    code = f"import sys, dreamavoid_gym.{module}; print({unwanted!r} & set(sys.modules))"
    assert subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stdout == "set()\n"
