import json
import sys

import numpy as np
import pytest
from recorded import alike, aloha_folder, rewrite

from dreamavoid_gym import DreamAvoidError
from dreamavoid_gym.cli.main import main
from dreamavoid_gym.data.dataset import open_dataset
from dreamavoid_gym.data.export import export_lerobot, layouts


def assert_same(back, source):
    for found, expected in zip(back, source, strict=True):
        for key in ("success", "instruction", "fps", "cameras"):
            assert getattr(found, key) == getattr(expected, key)
        np.testing.assert_equal((found.states(), found.actions()), (expected.states(), expected.actions()))
        assert all(map(alike, found.frames().values(), expected.frames().values()))


@pytest.mark.parametrize("version", ["v3.0", "v2.1"])
@pytest.mark.parametrize(
    "options", [{}, {"outcomes": [True, None, False], "size": (33, 47)}, {"outcomes": [None], "fps": 29.97}], ids=str
)
def test_an_export_reads_back_with_its_outcomes(version, options, tmp_path):
    source = aloha_folder(tmp_path / "in", **options)
    main(["export", str(source), "--out", str(tmp_path / "out"), "--version", version])
    assert_same(open_dataset(tmp_path / "out"), open_dataset(source))


def test_full_files_are_followed_by_new_ones(tmp_path, monkeypatch):
    for limit, value in {"DATA_MB": 0, "VIDEO_MB": 0, "FILES_PER_CHUNK": 2}.items():
        monkeypatch.setattr(layouts, limit, value)
    source = open_dataset(aloha_folder(tmp_path / "in"))
    out = export_lerobot(source, tmp_path / "out")
    assert len(list(out.glob("**/chunk-001/file-000.*"))) == 3
    assert_same(open_dataset(out), source)


def test_statistics_cover_the_whole_dataset_and_extra_files_are_added(tmp_path):
    source = open_dataset(aloha_folder(tmp_path / "in"))
    meta = export_lerobot(source, tmp_path / "out", "v2.1", extra_meta={"modality.json": {"state": {}}}) / "meta"
    assert json.loads((meta / "modality.json").read_text()) == {"state": {}}
    stats = json.loads((meta / "stats.json").read_text())
    actions = np.concatenate([recording.actions() for recording in source])
    pixels = np.concatenate([recording.frames()["cam_high"] for recording in source]).reshape(-1, 3) / 255
    for name, figure in {"min": np.min, "std": np.std, "q99": lambda x, axis: np.quantile(x, 0.99, axis)}.items():
        np.testing.assert_allclose(stats["action"][name], figure(actions, 0), atol=1e-5)
        np.testing.assert_allclose(np.ravel(stats["observation.images.cam_high"][name]), figure(pixels, 0), atol=1e-5)


def test_a_bad_episode_leaves_nothing_behind(tmp_path):
    rewrite(aloha_folder(tmp_path / "in") / "episode_2.hdf5", "action", lambda actions: actions * np.nan)
    with pytest.raises(DreamAvoidError, match=r"episode_2.hdf5, episode 2: 7 of its actions hold NaN"):
        export_lerobot(open_dataset(tmp_path / "in"), tmp_path / "out")
    assert [path.name for path in tmp_path.iterdir()] == ["in"]


def test_nothing_is_overwritten(tmp_path):
    source = open_dataset(aloha_folder(tmp_path))
    with pytest.raises(DreamAvoidError, match="already exists"):
        export_lerobot(source, tmp_path)


def test_an_export_may_not_double_its_own_source(tmp_path, capsys):
    with pytest.raises(SystemExit):
        main(["export", str(aloha_folder(tmp_path)), "--out", str(tmp_path / "lerobot")])
    assert "inside the dataset" in capsys.readouterr().err
    assert len(open_dataset(tmp_path)) == 3


def test_a_pyarrow_that_cannot_be_imported_gets_the_install_command(tmp_path, monkeypatch, capsys):
    out = export_lerobot(open_dataset(aloha_folder(tmp_path / "in")), tmp_path / "out")
    monkeypatch.setitem(sys.modules, "pyarrow", None)
    for command in (["inspect", str(out)], ["export", str(tmp_path / "in"), "--out", str(tmp_path / "other")]):
        with pytest.raises(SystemExit):
            main(command)
        assert "pip install 'pyarrow<26'" in capsys.readouterr().err
