import json
import shutil

import pytest
import toys

from dreamavoid_gym import DreamAvoidError
from dreamavoid_gym.cli.main import main
from dreamavoid_gym.evaluation.setup import Task
from dreamavoid_gym.learning import diagnosis
from dreamavoid_gym.learning.pipeline import train
from dreamavoid_gym.learning.recipe import Recipe
from dreamavoid_gym.reporting.detections import format_diagnoses, summarise_diagnoses
from dreamavoid_gym.seeds import is_test_seed

STEPS = {"encoder_steps": 2, "trigger_steps": 30, "evaluator_steps": 2, "perception_steps": 2}
TINY = Recipe(2, 2, 2, 1, dream_frames=1, rounds=1, rivals="", **STEPS)


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    return train(Task("landing", toys.LANDING), "python:toys.shaky_pilot", tmp_path_factory.mktemp("t"), TINY).parent


@pytest.fixture
def folder(trained, tmp_path):
    return shutil.copytree(trained, tmp_path / "training")


def files(folder):
    return {path: path.stat().st_mtime_ns for path in folder.rglob("*") if path.is_file()}


def test_a_training_folder_and_a_checkpoint_are_diagnosed_and_pooled(folder, monkeypatch):
    before, betas, fit = files(folder), [], diagnosis.train_trigger
    monkeypatch.setattr(diagnosis, "train_trigger", lambda *rest, beta: betas.append(beta) or fit(*rest, beta=beta))
    summary = summarise_diagnoses(diagnosis.diagnose([folder, folder / "checkpoint", folder / "."], range(4)))
    (whole, alone), pooled = summary["folders"], summary["pooled"]
    assert [row["threshold"] for row in whole["thresholds"]] == [0.3, 0.5, 0.7]
    assert [row["beta"] for row in whole["betas"]] == betas == [2, 5, 10]
    assert whole["betas"][1] == whole["own"] | {"beta": 5}  # Training's own β gives its trigger again.
    assert whole["own"]["events"] and (whole["own"]["trajectories"], whole["training_episodes"]) == (4, 6)
    assert (alone["thresholds"], alone["betas"]) == (whole["thresholds"], [])
    assert (pooled["own"]["events"], pooled["betas"]) == (2 * whole["own"]["events"], whole["betas"])
    text = format_diagnoses(summary)
    assert text.count("need the training folder") == 1 and text.count("retrained, β 10") == 2

    assert before.items() <= files(folder).items()
    assert {path.relative_to(folder).parts[0] for path in files(folder).keys() - before.keys()} == {"diagnosis"}
    assert sum(is_test_seed(int(path.stem)) for path in folder.rglob("*.npz")) == 4


def test_recording_resumes_and_a_crash_is_no_trajectory(folder, monkeypatch):
    shutil.rmtree(folder / "rollouts")
    diagnosis.diagnose([folder], range(2))
    monkeypatch.setenv("LANDING_CRASHES", "0 1 2 9")
    [found] = diagnosis.diagnose([folder], range(4))
    assert (found.own.detection.trajectories, found.betas) == (3, [])
    with pytest.raises(DreamAvoidError, match="Every episode"):
        diagnosis.diagnose([folder], range(9, 10))


def test_the_command_prints_json(trained, capsys, monkeypatch):
    monkeypatch.setattr("dreamavoid_gym.cli.worker_flags.WorkerFlags.pool", diagnosis.Workers())  # No new process.
    main(["diagnose", str(trained / "checkpoint"), "--episodes", "2", "--seed", "7", "--workers", "1", "--json"])
    assert json.loads(capsys.readouterr().out)["pooled"]["own"]["trajectories"] == 2


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (shutil.rmtree, "is not a folder"),
        (lambda folder: (folder / "training.json").unlink(), "has neither a training.json nor a checkpoint.json"),
        (lambda folder: shutil.rmtree(folder / "checkpoint"), "has not finished"),
        (lambda folder: (folder / "training.json").write_text('{"format": 1}'), "does not say which environment"),
    ],
)
def test_a_wrong_folder_is_refused_before_any_work(trained, folder, capsys, spoil, message):
    spoil(folder)
    with pytest.raises(SystemExit, match="2"):
        main(["diagnose", str(trained), str(folder)])
    assert message in capsys.readouterr().err
    assert not (trained / "diagnosis").exists()
