import os
import shutil
import socket
import subprocess
import sys
from dataclasses import replace

import dojo
import numpy as np
import pytest
import toys
from safetensors.torch import load_file

from dreamavoid_gym import Checkpoint, DreamAvoidError, DreamAvoidWrapper, dream
from dreamavoid_gym.checkpoint import MODEL_KINDS
from dreamavoid_gym.cli.main import main
from dreamavoid_gym.dreams import sizes
from dreamavoid_gym.dreams.dreamdojo.server import DreamServer
from dreamavoid_gym.evaluation.checkpoint_files import checkpoint_files
from dreamavoid_gym.evaluation.fingerprint import digest
from dreamavoid_gym.evaluation.setup import Task
from dreamavoid_gym.evaluator.pace import PaceEvaluator
from dreamavoid_gym.learning import fit
from dreamavoid_gym.learning.offline.options import Recordings
from dreamavoid_gym.learning.offline_pipeline import train_from_recordings
from dreamavoid_gym.learning.pipeline import train
from dreamavoid_gym.learning.recipe import Recipe
from dreamavoid_gym.learning.tuning import THROUGHOUT
from dreamavoid_gym.storage import read_models, write_models

STEPS = {
    f"{name}_steps": 2 for name in ("encoder", "trigger", "evaluator", "perception", "codec", "teacher", "student")
}
LATENT = Recipe(demonstrations=2, rollouts=6, explorations=2, validations=1, verdicts=1, rounds=1, **STEPS)
VIDEO = replace(LATENT, world_model="video")
TASK, PILOT = Task("landing", toys.LANDING), "python:toys.shaky_pilot"


@pytest.fixture(scope="module")
def finished(tmp_path_factory):
    return train(TASK, PILOT, tmp_path_factory.mktemp("finished") / "run", LATENT).parent


@pytest.fixture
def folder(finished, tmp_path, monkeypatch):
    tiny = replace(sizes.VIDEO_SIZES["small"], width=32, layers=1, student_steps=2)  # Several, as in the larger sizes.
    monkeypatch.setitem(sizes.VIDEO_SIZES, "small", tiny)
    return shutil.copytree(finished, tmp_path / "run")


def content(folder):
    return {path.relative_to(folder): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def check_acts_on_its_dreams(checkpoint, landing, methods=("da-vanilla", "da-abl", "dreamavoid")):
    seen = landing.reset(seed=0)[0]
    for method in methods:
        policy = DreamAvoidWrapper(
            toys.shaky_pilot, checkpoint, method=method, trigger="always", candidates=2, redraws=0
        )
        decision = policy.infer(seen)["dreamavoid"]
        assert (decision["intervened"], decision["fallback"]) == (True, None)
    assert dream(checkpoint, seen, np.zeros((1, 5, 2)))["top"].shape == (1, 13, 32, 32, 3)


def test_video_joins_a_finished_folder_and_resumes_to_the_same_weights(folder, landing, monkeypatch):
    before, broken = content(folder), shutil.copytree(folder, folder.with_name("broken"))
    checkpoint = train(TASK, PILOT, folder, VIDEO)
    assert checkpoint == folder / "video/checkpoint"
    assert {path: file for path, file in content(folder).items() if path.parts[0] != "video"} == before
    check_acts_on_its_dreams(checkpoint, landing)
    evaluators = Checkpoint.load(checkpoint).evaluators
    assert evaluators["da-vanilla"].world is not evaluators["da-abl"].world is evaluators["dreamavoid"].world

    def save_then_stop(path, *rest, save=fit._save):
        save(path, *rest)
        if path.stem == "video-warm-up":
            raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(fit, "SNAPSHOT_SECONDS", 0)
        patch.setattr(fit, "_save", save_then_stop)
        train(TASK, PILOT, broken, VIDEO)
    assert content(train(TASK, PILOT, broken, VIDEO)) == content(checkpoint)
    with pytest.raises(DreamAvoidError, match="teacher_steps was 2 and is now 3"):
        train(TASK, PILOT, folder, replace(VIDEO, teacher_steps=3))


def test_evaluators_learn_from_a_dreamdojo_server_and_need_it_to_act(tmp_path, landing):
    recipe = replace(LATENT, demonstrations=1, rollouts=1, explorations=1, video_episodes=2, candidates=2, rivals="")
    with DreamServer(lambda: dojo.brighten, dojo.layout(), port=0) as server, pytest.MonkeyPatch.context() as patch:
        patch.setattr("dreamavoid_gym.learning.video.stage.REDRAW_CANDIDATES", 1)
        checkpoint = train(TASK, PILOT, tmp_path, replace(recipe, world_model=server.url))
        assert checkpoint == tmp_path / "dreamdojo/checkpoint"
        check_acts_on_its_dreams(checkpoint, landing, ["da-abl", "dreamavoid"])
        with pytest.raises(DreamAvoidError, match="edit its address"):
            train(TASK, PILOT, tmp_path, replace(recipe, world_model=f"{server.url}?timeout=9"))
    with pytest.raises(DreamAvoidError, match=r"DreamDojo server .* cannot be reached"):
        check_acts_on_its_dreams(checkpoint, landing)


def test_recordings_teach_video_dreams_too(folder, landing, tmp_path):
    source = Recordings((str(folder / "rollouts"), str(folder / "demonstrations")), fps=5)
    recipe = Recipe(replan=5, encoder="small", world_model="video", **STEPS)
    check_acts_on_its_dreams(train_from_recordings(source, tmp_path / "out", recipe), landing)


def test_a_decoder_joins_a_checkpoint_and_changes_nothing_else(folder, landing, capsys):
    checkpoint, seen, chunks = folder / "checkpoint", landing.reset(seed=0)[0], np.zeros((2, 5, 2))
    before, name = content(checkpoint), digest(checkpoint_files(checkpoint))
    with pytest.raises(DreamAvoidError, match="dreamavoid decode"):
        dream(checkpoint, seen, chunks)
    main(["decode", str(folder), "--steps=2"])
    assert {path: file for path, file in content(checkpoint).items() if path.parts[0] != "decoder"} == before
    assert digest(checkpoint_files(checkpoint)) == name
    for method in ("dreamavoid", "da-abl", "gpc-rank"):
        assert dream(checkpoint, seen, chunks, method)["top"].shape == (2, 13, 32, 32, 3)
    with pytest.raises(SystemExit):
        main(["decode", str(folder)])
    assert "has a decoder" in capsys.readouterr().err


@pytest.mark.parametrize("option", [{"world_model": "pixels"}, {"video_size": "huge"}])
def test_an_unknown_choice_is_refused(option):
    with pytest.raises(DreamAvoidError, match="choose from"):
        Recipe(**option)


@pytest.mark.dino  # The slow lane.
def test_two_processes_train_one_video_model_on_different_batches(finished, tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    launch = ["--multi_gpu", "--num_processes=2", f"--main_process_port={port}", "--no_python", sys.executable]
    command = ["train", "--data", str(finished / "rollouts"), str(finished / "demonstrations"), "--fps=5", "--replan=5"]
    command += ["--encoder=small", "--world-model=video", *(f"--{key.replace('_', '-')}=2" for key in STEPS)]
    script = ["-c", "from dreamavoid_gym.cli.main import main; main()", *command, f"--out={tmp_path / 'two'}"]
    ended = subprocess.run(
        [sys.executable, "-m", "accelerate.commands.launch", *launch, *script],
        env=os.environ | {"ACCELERATE_USE_CPU": "true", "GLOO_SOCKET_IFNAME": "lo"},
        capture_output=True,
        text=True,
        timeout=600,
    )
    assert ended.returncode == 0, ended.stderr
    main([*command, f"--out={tmp_path / 'one'}"])
    one, two = (load_file(tmp_path / name / "video/checkpoint/world.safetensors") for name in ("one", "two"))
    assert 0 < (one["teacher.noisy.weight"] - two["teacher.noisy.weight"]).abs().max() < 0.05


def test_where_pace_took_over_video_builds_on_the_last_round(folder):
    models, manifest = read_models(folder / "checkpoint", MODEL_KINDS)
    paced = models | {"dreamavoid": PaceEvaluator(models["trigger"].interface)}
    write_models(folder / "checkpoint", paced, settings=manifest["settings"] | THROUGHOUT)
    video = Checkpoint.load(train(TASK, PILOT, folder, VIDEO))
    assert video.evaluators["dreamavoid"].world
    assert video.settings.window_steps == manifest["settings"]["window_steps"]
