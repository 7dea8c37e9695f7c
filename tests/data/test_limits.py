"""Files that claim too much, point elsewhere, or carry text that must stay text."""

import json

import h5py
import numpy as np
import pytest
from recorded import aloha, aloha_folder, clip

from dreamavoid_gym import DreamAvoidError
from dreamavoid_gym.cli.main import main
from dreamavoid_gym.data.annotation import labels_for
from dreamavoid_gym.data.dataset import DatasetError, open_dataset
from dreamavoid_gym.data.export import export_lerobot

CAMERA = "observations/images/cam_high"


@pytest.mark.parametrize(
    ("key", "array", "message"),
    [
        (CAMERA, {"shape": (6, 10**5, 10**5, 3), "dtype": "u1", "chunks": True}, "over the limit"),
        ("action", {"shape": (6, 10**10), "dtype": "u1", "chunks": True}, "The limits are"),
        ("success", {"shape": (10**12,), "dtype": "u1", "chunks": True}, "over the limit"),
        ("action", {"shape": (6, 0), "dtype": "f4"}, "no actions"),
        ("action", {"data": np.ones((6, 4), complex)}, "not real numbers"),
        (CAMERA, {"shape": (6, 4, 4, 3), "dtype": "u1", "external": [("notes.txt", 0, 288)]}, "in another file"),
    ],
)
def test_an_absurd_array_is_refused_unread(key, array, message, tmp_path):
    with h5py.File(path := aloha(tmp_path / "a.hdf5"), "a") as file:
        file.pop(key, None)
        file.create_dataset(key, **array)
    with pytest.raises(DatasetError, match=f"^{path}.*{message}"):
        open_dataset(path)


def test_an_array_may_be_kept_in_the_same_folder_but_not_outside_it(tmp_path):
    for source in ("inner/other.hdf5", "other.hdf5"):
        aloha(tmp_path / source, seed=3)
    for name, source in {"near": "other.hdf5", "far": "../other.hdf5"}.items():
        with h5py.File(aloha(tmp_path / f"inner/{name}.hdf5"), "a") as file:
            del file[CAMERA]
            file[CAMERA] = h5py.ExternalLink(source, CAMERA)
    np.testing.assert_array_equal(open_dataset(tmp_path / "inner/near.hdf5")[0].frames()["cam_high"], clip(6, 3))
    with pytest.raises(DatasetError, match=r"far.hdf5.*in another file"):
        open_dataset(tmp_path / "inner/far.hdf5")


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        (":06d", ":0999999999d", "has a field unlike"),
        ('"video.height": 32', '"video.height": 1000000000', "The limit is"),
        ('"robot_type": null', '"robot_type": []', "must be text"),
        ("{", "[" * 100_000, "info.json: cannot be read"),
    ],
    ids=["digits", "pixels", "type", "nesting"],
)
def test_an_absurd_description_is_refused(old, new, message, tmp_path):
    root = export_lerobot(open_dataset(aloha(tmp_path / "a.hdf5")), tmp_path / "out", "v2.1")
    (root / "meta/info.json").write_text((root / "meta/info.json").read_text().replace(old, new))
    with pytest.raises(DatasetError, match=f"^{root}.*{message}"):
        open_dataset(root)


@pytest.mark.parametrize(
    ("kind", "key", "value"),
    [
        ("onsets", "contacts", [1, 2, 3]),
        ("onsets", "onsets", [-1]),
        ("onsets", "source", 1),
        ("progress", "progress", [0]),
    ],
)
def test_a_label_that_does_not_fit_its_episode_is_named(kind, key, value, tmp_path):
    main(["annotate", str(source := aloha(tmp_path / "a.hdf5")), "--out", str(tmp_path / "labels")])
    [path] = (tmp_path / "labels" / kind).iterdir()
    content = json.loads(path.read_text())
    path.write_text(json.dumps(content | {"label": content["label"] | {key: value}}))
    with pytest.raises(DreamAvoidError, match=f"^{path} is damaged"):
        labels_for(open_dataset(source), tmp_path / "labels")


def test_names_stay_text_in_terminals_pages_and_spreadsheets(tmp_path, capsys):
    name = "=1+<b>\x1b[2J"
    source = aloha(tmp_path / "in" / name / "a.hdf5", cameras=[name], instruction=name)
    main(["inspect", str(source), "--robot", name])
    main(["annotate", str(source), "--out", str(tmp_path / "labels")])
    assert "\x1b" not in "".join(capsys.readouterr())
    assert "<b>\x1b" not in (tmp_path / "labels/contact-sheet.html").read_text("utf-8")
    assert "=" not in (tmp_path / "labels/onsets.csv").read_text("utf-8")
    assert open_dataset(export_lerobot(open_dataset(source), tmp_path / "out"))[0].instruction == name


def test_inspect_notes_copies_but_not_the_same_motion_in_another_scene(tmp_path, capsys):
    export_lerobot(open_dataset(aloha_folder(tmp_path / "a")), tmp_path / "b")
    with h5py.File(tmp_path / "a/episode_1.hdf5", "a") as file:
        file[CAMERA][...] = clip(9, 4)
    main(["inspect", str(tmp_path), "--json"])
    assert json.loads(capsys.readouterr().out)["notes"][-1].startswith("2 episodes are copies of others")
