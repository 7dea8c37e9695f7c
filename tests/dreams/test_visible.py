import io
import shutil
from contextlib import closing

import gymnasium as gym
import numpy as np
import pytest
from filmed import report_run
from PIL import Image

from dreamavoid_gym import BUILTIN_TASKS, Checkpoint, DreamAvoidError, dream, shipped_checkpoint
from dreamavoid_gym.evaluation.episode import play
from dreamavoid_gym.evaluation.runner import evaluate
from dreamavoid_gym.evaluation.setup import Setup, Task
from dreamavoid_gym.learning.recording import Script
from dreamavoid_gym.observation import read_observation
from dreamavoid_gym.pilot.videos import load_dreams
from dreamavoid_gym.visible import dream_through


@pytest.fixture
def approach(plug):
    """A demonstration from step 24 on: its first observation, 49 actions, and the wrist's frames."""
    moments = list(play(plug, Script(plug.unwrapped, 0), 0, lambda step: step % 4 == 0))[24:74]
    frames = np.array([read_observation(moment.observation).cameras["right_wrist"] for moment in moments[::4]])
    return moments[0].observation, np.array([moment.action for moment in moments[1:]]), frames.astype(int)


@pytest.mark.parametrize("world_model", ["latent", "video"])
def test_shipped_dreams_follow_the_actions(plug_id, approach, world_model):
    seen, actions, frames = approach
    chunks = np.stack([actions[:24], actions[:1].repeat(24, axis=0)])
    moved, still = dream(shipped_checkpoint(plug_id, world_model), seen, chunks)["right_wrist"][:, 12]
    moving = np.abs(frames[6] - frames[0]).max(axis=2) > 16
    error, wrong, repeated = (np.abs(guess - frames[6])[moving].mean() for guess in (moved, still, frames[0]))
    assert error < repeated / 2
    assert error < wrong * 0.75


@pytest.mark.parametrize("env_id", BUILTIN_TASKS.values())
def test_every_shipped_decoder_paints_its_task(env_id):
    with gym.make(env_id) as env:
        seen = read_observation(env.reset(seed=0)[0])
    dreams = dream(shipped_checkpoint(env_id), seen, np.tile(seen.state, (1, 24, 1)))
    assert max(np.abs(dreams[name][0, 0] - image.astype(int)).mean() for name, image in seen.cameras.items()) < 10


def test_the_latent_dream_of_a_wild_chunk_is_blank_and_not_noise(checkpoint, approach):
    seen, actions, _ = approach
    calm, wild = dream(checkpoint, seen, np.stack([actions[:24], actions[:24] + 0.5]))["front"]
    assert (wild[12] == 128).all()
    assert min(wild[0].std(), calm[12].std()) > 20


def test_the_pilot_studys_dreams_span_more_than_a_chunk(plug_id, approach):
    (seen, actions, frames), folder = approach, shipped_checkpoint(plug_id, "video")
    dreamed = dream_through(Checkpoint.load(folder), read_observation(seen), actions)["right_wrist"]
    assert len(dreamed) == 13
    assert np.abs(dreamed[12] - frames).mean(axis=(1, 2, 3)).argmin() >= 11
    assert load_dreams(str(folder)).version(None).startswith("the checkpoint")


@pytest.mark.parametrize(
    ("chunks", "method", "message"),
    [
        (np.zeros((24, 14)), "dreamavoid", "shape"),
        (np.zeros((1, 8, 14)), "dreamavoid", "at least 24"),
        (np.full((1, 24, 14), np.nan), "dreamavoid", "finite"),
        (np.zeros((1, 24, 14)), "no-dream", "no dream to show"),
    ],
)
def test_what_cannot_be_dreamed_is_refused(checkpoint, plug, chunks, method, message):
    with pytest.raises(DreamAvoidError, match=message):
        dream(checkpoint, plug.reset(seed=0)[0], chunks, method)


def test_the_report_asks_for_a_decoder_and_then_shows_each_interventions_dreams(plug_id, tmp_path):
    folder, run = shutil.copytree(shipped_checkpoint(plug_id), tmp_path / "checkpoint"), tmp_path / "run"
    decoder = (folder / "decoder").rename(folder.with_name("decoder"))
    with closing(Setup(Task("plug", plug_id), "small", folder)) as setup:
        [result] = evaluate([setup], ["da-abl"], range(1), run)
        assert f"dreamavoid decode {folder}" in report_run(run, [setup], 1).read_text()
        decoder.rename(folder / "decoder")
        assert evaluate([setup], ["da-abl"], range(1), run) == [result]
        page = report_run(run, [setup], 1).read_text()
    chosen = {each["step"]: each["chosen"] for each in result.decisions if each["intervened"]}
    assert page.count("data:image/jpeg") == len(chosen) > 0
    for step, index in chosen.items():
        assert f"dreamed at step {step}<" in page
        board = Image.open(io.BytesIO((run / f"dreams/plug/da-abl-0/{step}.jpg").read_bytes()))
        rows = np.asarray(board)[68::86, 3].astype(int)  # A pixel in each row's margin.
        assert (len(rows), rows.sum(axis=1).argmin()) == (9, index)
