"""LeRobot on the other side, in both directions. OLD_LEROBOT names a folder with release 0.3.3, which has v2.1."""

import os
import shutil
import subprocess
import sys

import manual
import numpy as np
import pytest
from recorded import alike, aloha_folder

from dreamavoid_gym.data.dataset import open_dataset
from dreamavoid_gym.data.export import export_lerobot

pytestmark = pytest.mark.lerobot


@pytest.fixture(scope="module")
def source(tmp_path_factory):
    return open_dataset(aloha_folder(tmp_path_factory.mktemp("aloha")))


@pytest.fixture(scope="module")
def recorded(tmp_path_factory):
    import lerobot_recorder

    return lerobot_recorder.record(tmp_path_factory.mktemp("new") / "theirs")


@pytest.fixture(scope="module")
def old(source, tmp_path_factory):
    if "OLD_LEROBOT" not in os.environ:
        pytest.skip("OLD_LEROBOT is not set")
    folder = tmp_path_factory.mktemp("old")
    for name in ("videos", "images"):
        export_lerobot(source, folder / name, "v2.1", lossless=name == "images")
    variables = {"PYTHONPATH": os.environ["OLD_LEROBOT"], "HF_HOME": str(folder / "cache"), "HF_HUB_OFFLINE": "1"}
    script = manual.ROOT / "tests/support/lerobot_recorder.py"
    subprocess.run([sys.executable, script, folder], env=os.environ | variables, check=True)
    return folder


@pytest.fixture(autouse=True)
def offline(monkeypatch, tmp_path):
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", True)  # LeRobot downloads what it cannot open.
    monkeypatch.setattr("datasets.config.HF_DATASETS_CACHE", tmp_path / "cache")


def loaded(root):
    """Return every item of LeRobot's loader, by column."""
    from lerobot.datasets.lerobot_dataset import LeRobotDataset

    dataset = LeRobotDataset("lab/plug", root, video_backend="pyav")
    items = dataset.__getitems__(list(range(len(dataset))))
    return {key: np.array([np.asarray(item[key]) for item in items]) for key in items[0]}


def converted(root, copy):
    from lerobot.scripts.convert_dataset_v21_to_v30 import convert_dataset

    convert_dataset("lab/plug", root=shutil.copytree(root, copy), push_to_hub=False)
    return copy


def assert_agree(items, dataset, exactly=True):
    np.testing.assert_array_equal(items["observation.state"], np.concatenate([each.states() for each in dataset]))
    np.testing.assert_array_equal(items["action"], np.concatenate([each.actions() for each in dataset]))
    assert list(items["task"]) == [each.instruction for each in dataset for _ in range(each.length)]
    assert [items["next.success"][items["episode_index"] == each.index].any() for each in dataset] == [
        each.success for each in dataset
    ]
    for camera in dataset.cameras:
        theirs = np.rint(items[f"observation.images.{camera}"] * 255).transpose(0, 2, 3, 1)
        ours = np.concatenate([each.frames()[camera] for each in dataset])
        assert np.array_equal(theirs, ours) if exactly else alike(theirs, ours)


def assert_is_what_was_recorded(dataset):
    from lerobot_recorder import columns

    assert (dataset.fps, dataset.robot, [each.success for each in dataset]) == (30, "so100", [False, True, True])
    assert dataset[0].state_names == ("x", "y", "gripper")
    for each in dataset:
        assert alike(each.frames()["top"], columns(each.index)["observation.images.top"], within=6)
        np.testing.assert_array_equal(each.frames()["wrist"], columns(each.index)["observation.images.wrist"])


def test_lerobots_v30_reads_back_frame_for_frame(recorded):
    assert_is_what_was_recorded(open_dataset(recorded))
    assert_agree(loaded(recorded), open_dataset(recorded))


def test_lerobots_v21_reads_back_frame_for_frame_before_and_after_its_conversion(old, tmp_path):
    assert_is_what_was_recorded(open_dataset(old / "theirs"))
    items = loaded(converted(old / "theirs", tmp_path / "new"))
    assert_agree(items, open_dataset(old / "theirs"))
    assert_agree(items, open_dataset(tmp_path / "new"))


@pytest.mark.parametrize("lossless", [False, True])
def test_lerobot_opens_our_v30(lossless, source, tmp_path):
    assert_agree(loaded(export_lerobot(source, tmp_path / "out", lossless=lossless)), source, exactly=lossless)


def test_the_old_release_opens_our_v21_and_the_new_one_converts_it(old, source, tmp_path):
    assert_agree(np.load(old / "items.npz"), source)
    assert_agree(loaded(converted(old / "videos", tmp_path / "new")), source, exactly=False)


def test_the_benchmark_reads_the_same_steps_on_every_side(tmp_path):
    from benchmarks.speed import dataset

    figures = dataset.speeds(dataset.record(tmp_path / "pan", (64, 64), 1, 16), turns=1)
    assert all(figures[f"{side}_steps_per_second"] > 0 for side in ("ours", "lerobot", "lerobot_windows"))
