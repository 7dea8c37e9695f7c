import gymnasium as gym
import numpy as np
import pytest

from dreamavoid_gym import DreamAvoidWrapper
from dreamavoid_gym.data.dataset import DatasetError, open_dataset
from dreamavoid_gym.data.export import export_lerobot
from dreamavoid_gym.evaluation.record import write_record
from dreamavoid_gym.learning.recording import record


@pytest.fixture(scope="module")
def episode(plug_id, small):
    with gym.make(plug_id) as env:
        policy = DreamAvoidWrapper(small, method="base")
        return record(policy.attach(env), policy, 0, lambda step: step == 7)


def test_a_rollout_has_a_row_for_each_action(episode, tmp_path):
    episode.save(tmp_path / "0.npz")
    [recording] = open_dataset(tmp_path, fps=30)
    np.testing.assert_array_equal(recording.states(), episode.states[:-1])
    np.testing.assert_array_equal(recording.actions(), episode.actions)
    np.testing.assert_array_equal(recording.frame_steps, episode.frame_steps[:-1])
    np.testing.assert_array_equal(recording.frames([24, 7])["front"], episode.images["front"][[2, 1]])
    np.testing.assert_array_equal(recording.episode().plans, episode.plans)
    with pytest.raises(DatasetError, match="step 8 has no image"):
        recording.frames([8])


@pytest.mark.parametrize(
    ("name", "content", "folder", "rig"),
    [
        ("training.json", {"env": "DreamAvoid/CapOpening-v0"}, "rollouts", (30, "piperx")),
        ("training.json", {"env": "benchmarks.libero:DreamAvoid/Libero-v0"}, "rollouts", (20, None)),
        ("run.json", {"task a": {"env": "real:DreamAvoid/PiperX-v0"}}, "recordings/a/base", (30, "piperx")),
        ("collection.json", {"env": "Mine-v0", "fps": 12, "robot": "ur5"}, "rollouts", (12, "ur5")),
    ],
)
def test_the_rig_comes_from_the_folders_record(name, content, folder, rig, episode, tmp_path):
    episode.save(tmp_path / folder / "0.npz")
    with pytest.raises(DatasetError, match=r"0.npz, episode 0: .* Give --fps"):
        open_dataset(tmp_path)
    write_record(tmp_path / name, content)
    dataset = open_dataset(tmp_path / folder)
    assert (dataset.fps, dataset.robot) == rig


def test_an_export_repeats_images_and_remembers_which_were_recorded(episode, tmp_path):
    episode.save(tmp_path / "in/0.npz")
    dataset = open_dataset(tmp_path / "in", fps=30, robot="piperx", cameras=["front"])
    [back] = open_dataset(export_lerobot(dataset, tmp_path / "out", lossless=True))
    assert (back.robot, back.success, back.length) == ("piperx", episode.success, len(episode.actions))
    np.testing.assert_equal((back.frame_steps, back.frames()), (dataset[0].frame_steps, dataset[0].frames()))
