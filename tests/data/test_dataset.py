import pickle
import re
import tracemalloc
from dataclasses import replace
from pathlib import Path

import manual
import numpy as np
import pytest
from recorded import aloha, aloha_folder, clip

from dreamavoid_gym.data.dataset import Dataset, DatasetError, open_dataset
from dreamavoid_gym.data.export import export_lerobot


def test_formats_mix_in_the_order_given_and_survive_pickling(tmp_path):
    lerobot = export_lerobot(open_dataset(aloha_folder(tmp_path / "a")), tmp_path / "b", lossless=True)
    dataset = pickle.loads(pickle.dumps(open_dataset(lerobot, tmp_path / "a")))
    assert [recording.format for recording in dataset] == ["LeRobot"] * 3 + ["ALOHA HDF5"] * 3
    np.testing.assert_equal(dataset[1].frames(), dataset[4].frames())


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"cameras": ["cam_high"]}, "lacks the camera 'cam_wrist'"),
        ({"size": (16, 16)}, "16, 16"),
        ({"fps": 10}, "rate 10"),
    ],
)
def test_a_misfit_names_both_sides_and_blames_the_odd_one(options, message, tmp_path):
    odd, usual = aloha(tmp_path / "odd.hdf5", **options), aloha_folder(tmp_path / "usual")
    with pytest.raises(DatasetError, match=rf"^{odd}, episode 0: .*{message}.* but {usual}/episode_0.hdf5"):
        open_dataset(odd, usual)


def test_names_are_safe_and_unique_and_outlive_moving_and_reordering(tmp_path):
    for day in ("monday", "tuesday"):
        aloha(tmp_path / "old" / day / "plug it: 插头/episode_0.hdf5")
    names = [recording.name for recording in open_dataset(tmp_path / "old")]
    assert len(set(names)) == 2
    assert all(re.fullmatch(r"[A-Za-z0-9_-]+", name) for name in names)
    new = (tmp_path / "old").rename(tmp_path / "new")
    assert [recording.name for recording in open_dataset(new / "tuesday", new / "monday")] == names[::-1]


def test_clutter_links_and_repeats_add_no_episodes(tmp_path, caplog):
    for index in (10, 2):
        aloha(tmp_path / f"episode_{index}.hdf5")
    (tmp_path / "._episode_2.hdf5").write_bytes(b"macOS")
    (tmp_path / "loop").symlink_to(tmp_path)
    np.savez(tmp_path / "norm_stats.npz", mean=0)
    assert [recording.index for recording in open_dataset(tmp_path, tmp_path / "episode_2.hdf5")] == [2, 10]
    assert "norm_stats.npz is not a DreamAvoid episode" in caplog.text
    assert "read once" in caplog.text


def test_an_empty_or_missing_source_is_refused_even_beside_a_good_one(tmp_path):
    good = aloha(tmp_path / "good/a.hdf5")
    (tmp_path / "empty").mkdir()
    for name, message in {"empty": "holds no episodes", "missing": "no such file"}.items():
        with pytest.raises(DatasetError, match=f"{name}: {message}"):
            open_dataset(good, tmp_path / name)


def test_a_stream_gives_every_frame_and_holds_few(tmp_path):
    expected = clip(400, size=(64, 64))
    [recording] = open_dataset(aloha(tmp_path / "a.hdf5", 400, cameras=["top"], size=(64, 64)))
    tracemalloc.start()
    seen = [
        step for steps, clips in recording.stream(batch=7) if (clips["top"] == expected[steps]).all() for step in steps
    ]
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert seen == list(range(400))
    assert peak < expected.nbytes / 3


def test_no_steps_give_no_frames_and_an_unknown_camera_is_named(tmp_path):
    [recording] = open_dataset(aloha(tmp_path / "a.hdf5"))
    assert recording.frames([])["cam_high"].shape == (0, 32, 48, 3)
    with pytest.raises(DatasetError, match="no camera 'side'"):
        recording.frames(cameras=["side"])


def test_the_manuals_example_runs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for folder in ("teleop", "rollouts"):
        aloha_folder(tmp_path / "recordings" / folder)
    exec("".join(manual.examples("docs/datasets.md")), {})
    assert len(open_dataset(tmp_path / "plug-v21")) == 6


@pytest.mark.parametrize(
    ("names", "numbers"),
    [
        (["cup_001", "cup_003"], [1, 3]),
        (["1", "episode_7_try2"], [1, 7]),
        (["2025-01-02_10-30", "4000000007"], [0, 1]),
    ],
)
def test_an_episode_has_the_number_in_its_files_name(names, numbers, tmp_path):
    for name in names:
        aloha(tmp_path / f"{name}.hdf5")
    np.savez(tmp_path / "0-statistics.npz", mean=0)
    assert [recording.index for recording in open_dataset(tmp_path)] == numbers


def test_the_same_joints_in_another_order_do_not_mix(tmp_path):
    [recording] = open_dataset(aloha(tmp_path / "a.hdf5"))
    with pytest.raises(DatasetError, match="columns in the order"):
        Dataset([replace(recording, action_names=tuple(names)) for names in ("abcd", "abdc")])


def test_a_missing_path_is_not_asked_of_the_hub(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("dreamavoid_gym.data.readers.discovery.download", None)
    with pytest.raises(DatasetError, match="no such file or folder"):
        open_dataset(Path("lab/plug"))
