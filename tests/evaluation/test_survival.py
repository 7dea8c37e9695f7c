import errno
import json
import os
import subprocess
import sys
import weakref
from contextlib import closing

import commands
import mishaps
import pytest

from dreamavoid_gym import DreamAvoidError
from dreamavoid_gym.cli.main import main
from dreamavoid_gym.evaluation import results
from dreamavoid_gym.evaluation.results import load_results, result_path
from dreamavoid_gym.evaluation.runner import complete_run, evaluate
from dreamavoid_gym.evaluation.setup import Setup, Task
from dreamavoid_gym.evaluation.workers import Workers
from dreamavoid_gym.learning.collection import Collector, demonstrator
from dreamavoid_gym.wrapper import DreamAvoidWrapper

EVAL = ["eval", f"--env={mishaps.UNLUCKY}", f"--policy={mishaps.PILOT}", "--methods=base"]


def unlucky(name="unlucky", env=mishaps.UNLUCKY):
    return Setup(Task(name, env), mishaps.PILOT, None)


@pytest.fixture
def log(tmp_path, monkeypatch):
    monkeypatch.setenv("MISHAP_LOG", str(tmp_path / "log"))
    return lambda: (tmp_path / "log").read_text().splitlines()


@pytest.mark.parametrize("workers", [1, 2])
def test_a_segfault_or_a_hang_costs_one_episode(tmp_path, monkeypatch, capsys, workers):
    arguments = [*EVAL, "--episodes=6", f"--workers={workers}", f"--out={tmp_path / 'run'}"]
    with monkeypatch.context() as patch:
        patch.setenv("SEGFAULTS", "1")
        patch.setenv("HANGS", "3")
        main([*arguments, "--hang-seconds=1"])
    errors = {result.seed: result.error for result in load_results(tmp_path / "run") if result.success is None}
    assert list(errors) == [1, 3] and "Segmentation fault" in errors[1] and "--hang-seconds" in errors[3]
    capsys.readouterr()
    main(["report", str(tmp_path / "run"), "--json"])
    counts = json.loads(capsys.readouterr().out)["methods"]["base"]
    assert (counts["trials"], counts["errors"]) == (4, 2)  # They are not failures.
    main(arguments)
    main([*EVAL, "--episodes=6", f"--out={tmp_path / 'unbroken'}"])
    assert commands.run_content(tmp_path / "run") == commands.run_content(tmp_path / "unbroken")


def test_a_simulator_that_keeps_dying_stops_the_run(tmp_path, monkeypatch, capsys):
    monkeypatch.setenv("SEGFAULTS", "2 4 6")
    with pytest.raises(SystemExit, match="2"):
        main([*EVAL, "--episodes=50", f"--out={tmp_path}"])
    assert "Stopped: base crashed" in capsys.readouterr().err
    assert [result.seed for result in load_results(tmp_path) if not result.error] == [0, 1, 3, 5]


def _ask_the_oracle(setup, seed):
    policy = DreamAvoidWrapper(setup.policy, method="oracle", trigger=lambda situation: [1.0], candidates=2)
    observation, _ = policy.attach(setup.env).reset(seed=seed)
    return policy.oracle(policy._situation(observation), -policy.infer(observation)["actions"][None]).shape


def test_a_long_reset_episode_or_oracle_search_is_no_hang(tmp_path, monkeypatch):
    monkeypatch.setenv("SLOW", "1")  # Its reset takes 1 s, and its steps 0.8 s in all.
    with closing(Workers(1, hang_seconds=0.7)) as workers:
        assert evaluate([unlucky()], ["base"], range(2), tmp_path, workers)[1].steps == 20
        assert workers.once(_ask_the_oracle, unlucky(), 1) == (1,)


def test_collection_leaves_a_lost_episode_out_for_good(tmp_path, monkeypatch):
    collector = Collector(unlucky(), demonstrator, tmp_path / "episodes", 5, frozenset([0]))
    monkeypatch.setenv("SEGFAULTS", "1")
    monkeypatch.setenv("HANGS", "2")
    with closing(Workers(1, hang_seconds=1)) as workers:
        paths = collector.collect(range(5), workers)
    assert [path.stem for path in paths] == ["0", "3", "4"]
    monkeypatch.undo()
    assert collector.collect(range(5), 1) == paths


def test_a_full_disk_and_a_power_cut_lose_only_what_was_being_written(tmp_path, monkeypatch):
    out, writes, fsync = tmp_path / "run", iter(range(100)), os.fsync

    def filling(descriptor):
        if next(writes) > 12:
            raise OSError(errno.ENOSPC, "No space left on device")
        fsync(descriptor)

    with monkeypatch.context() as patch, pytest.raises(DreamAvoidError, match="disk is full"):
        patch.setattr(os, "fsync", filling)
        evaluate([unlucky()], ["base"], range(20), out, workers=2)
    kept = [result_path(out, "unlucky", "base", result.seed) for result in load_results(out)]
    assert 2 <= len(kept) < 20 and not list(out.rglob("*.draft"))
    for path, size in ((kept[0], 0), (kept[1], 30), (out / "run.json", 9), (out / "policy.json", 0)):
        os.truncate(path, size)
    kept[0].with_name(".19.json.1.draft").write_text("half")
    evaluate([unlucky()], ["base"], range(20), out)
    evaluate([unlucky()], ["base"], range(20), tmp_path / "unbroken")
    assert commands.run_content(out) == commands.run_content(tmp_path / "unbroken")


def test_the_policy_is_loaded_once_for_all_tasks_and_stages(tmp_path, log):
    main(["train", *EVAL[1:3], *commands.TINY_RECIPE, f"--out={tmp_path / 'train'}"])
    assert log().count("load") == 1
    evaluate([unlucky("a"), unlucky("b")], ["base"], range(8), tmp_path / "run", workers=2)
    assert log().count("load") == 1 + 2


def test_each_seed_has_its_own_initial_state_whatever_ran_before_or_where(tmp_path, log):
    """The two tasks differ only in their step limits, so their episodes end at different times."""
    played = evaluate([unlucky(), unlucky("brief", "mishaps:Brief-v0")], ["base"], range(30), tmp_path / "run", 2)
    assert {(result.task, result.steps) for result in played} == {("unlucky", 20), ("brief", 7)}
    resets = [line.split()[1:] for line in log() if line.startswith("reset")]
    assert sorted(int(seed) for seed, _ in resets) == sorted([0, 0, *range(30), *range(30)])  # 0 is also surveyed.
    fresh = mishaps.toys.Landing()
    for seed, pad in resets:
        fresh.reset(seed=int(seed))
        assert float(pad) == fresh.pad
    assert len({pad for _, pad in resets}) == 30


def test_the_runner_holds_no_episodes_in_memory(tmp_path, monkeypatch):
    saved, alive, save = [], [], results.save_result

    def counting(out, result):
        saved.append(weakref.ref(result))
        alive.append(sum(reference() is not None for reference in saved))
        save(out, result)

    monkeypatch.setattr(results, "save_result", counting)
    with closing(Workers(1, hang_seconds=60)) as workers:
        complete_run([unlucky()], ["base"], range(100), tmp_path, workers)
    assert len(alive) == 100 and max(alive) < 10


def test_a_script_without_a_main_guard_is_told_so(tmp_path):
    script = tmp_path / "script.py"
    arguments = ["eval", f"--env={mishaps.UNLUCKY}", f"--policy={mishaps.PILOT}", f"--out={tmp_path / 'run'}"]
    script.write_text(f"from dreamavoid_gym.cli.main import main\nmain({arguments})")
    said = subprocess.run([sys.executable, script], capture_output=True, text=True, timeout=90).stderr
    assert '__name__ == "__main__"' in said.splitlines()[-1]
