"""Damaged and unusual LeRobot folders. tests/data/test_with_lerobot.py has those that LeRobot itself writes."""

import json
import shutil

import av
import numpy as np
import pyarrow.parquet as pq
import pytest
from recorded import alike, aloha_folder, clip

from dreamavoid_gym.data.dataset import DatasetError, open_dataset
from dreamavoid_gym.data.export import export_lerobot
from dreamavoid_gym.data.inspection import inspect_dataset
from dreamavoid_gym.data.readers.findings import Hints


@pytest.fixture(scope="module")
def exported(tmp_path_factory):
    folder = tmp_path_factory.mktemp("lerobot")
    dataset = open_dataset(aloha_folder(folder / "aloha", (6, 40, 30)), fps=5)
    for name, options in {"v3.0": ["v3.0"], "v2.1": ["v2.1"], "images": ["v3.0", True]}.items():
        export_lerobot(dataset, folder / name, *options)
    return folder


@pytest.fixture
def copy(exported, tmp_path):
    return lambda name: shutil.copytree(exported / name, tmp_path / name)


def problems(root):
    return inspect_dataset([root], Hints())["problems"]


def remux(path, keep=lambda number: True, **options):
    with av.open(str(path.rename(path.with_suffix(".old")))) as old, av.open(str(path), "w", options=options) as new:
        stream = new.add_stream_from_template(old.streams.video[0])
        for number, packet in enumerate(old.demux()):
            if packet.dts is not None and keep(number):
                packet.stream = stream
                new.mux(packet)


def edit_info(root, change):
    path = root / "meta/info.json"
    path.write_text(change(path.read_text()))


@pytest.mark.parametrize("name", ["v3.0", "v2.1", "images"])
def test_steps_may_be_far_apart_repeated_and_out_of_order(name, exported):
    steps = [39, 1, 1, 22]
    assert alike(open_dataset(exported / name)[1].frames(steps)["cam_wrist"], clip(40, 2)[steps])


def test_episodes_may_straddle_row_groups(copy, exported):
    [table] = (root := copy("images")).glob("data/*/*")
    pq.write_table(pq.read_table(table), table, row_group_size=25)
    for found, expected in zip(open_dataset(root), open_dataset(exported / "aloha", fps=5), strict=True):
        np.testing.assert_equal((found.actions(), found.frames()), (expected.actions(), expected.frames()))


@pytest.mark.parametrize(("options", "blamed"), [({}, [0, 1, 2]), ({"movflags": "faststart"}, [2])])
def test_a_truncated_video_names_the_file_and_the_episodes_that_it_costs(options, blamed, copy):
    [video] = (root := copy("v3.0")).glob("videos/*cam_high/*/*")
    remux(video, **options)
    video.write_bytes(video.read_bytes()[:-300])
    assert [text.partition(":")[0] for text in problems(root)] == [f"{video}, episode {index}" for index in blamed]


def test_a_lost_frame_is_not_replaced_by_its_neighbour(copy):
    [video] = (root := copy("v3.0")).glob("videos/*cam_high/*/*")
    remux(video, lambda number: number != 9)
    [problem] = problems(root)
    assert problem.startswith(f"{video}, episode 1: has no frame for step 3 of 40")


def test_missing_and_misplaced_files_are_all_listed(copy):
    videos = sorted((root := copy("v2.1")).glob("videos/*/*cam_high/*"))
    videos[1].replace(videos[0])
    table = root / "data/chunk-000/episode_000002.parquet"
    pq.write_table(pq.read_table(table).slice(0, 28), table)
    assert problems(root) == [
        f"{videos[1]}, episode 1: the video of observation.images.cam_high is missing.",
        f"{table}, episode 2: has 28 rows, but meta/ says 30 in one run.",
        f"{videos[0]}, episode 0: has 40 frames for 6 steps.",
    ]
    with pytest.raises(DatasetError, match="first of 2 problems"):
        open_dataset(root)


def test_episodes_that_the_lists_lost_are_missed(copy):
    shutil.rmtree((root := copy("v3.0")) / "meta/episodes")
    with pytest.raises(DatasetError, match=r"lists 0 episodes.*info.json counts 3"):
        open_dataset(root)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [('"v3.0"', '"v1.6"', "is LeRobot v1.6"), ('"data/', '"../', "leads out"), ("}", "", "info.json: cannot be read")],
)
def test_a_description_that_cannot_be_followed_is_refused(old, new, message, copy):
    edit_info(root := copy("v3.0"), lambda text: text.replace(old, new))
    with pytest.raises(DatasetError, match=message):
        open_dataset(root)


def test_openpis_column_names_are_read(copy):
    names = {"observation.state": "state", "action": "actions", "observation.images.cam_high": "image"}
    [table] = (root := copy("images")).glob("data/*/*")
    stored, info = pq.read_table(table), json.loads((root / "meta/info.json").read_text())
    pq.write_table(stored.rename_columns([names.get(key, key) for key in stored.column_names]), table)
    features = {names.get(key, key): feature for key, feature in info["features"].items()}
    edit_info(root, lambda _: json.dumps(info | {"features": features}))
    recording = open_dataset(root)[0]
    assert (recording.states().shape, recording.actions().shape) == ((6, 5), (6, 4))
    np.testing.assert_array_equal(recording.frames()["image"], clip(6))


@pytest.mark.parametrize(("old", "new"), [('depth_map": false', 'depth_map": true'), ('"video",', '"uint16",')])
def test_a_camera_that_is_left_unread_is_announced(old, new, copy, caplog):
    edit_info(root := copy("v3.0"), lambda text: text.replace(old, new, 1))
    assert list(open_dataset(root).cameras) == ["cam_wrist"]
    assert "observation.images.cam_high is not a colour video" in caplog.text


def test_an_outcome_in_the_episode_list_may_be_a_number(copy):
    path = (root := copy("v2.1")) / "meta/episodes.jsonl"
    path.write_text(path.read_text().replace("true", "0").replace("false", "1"))
    assert [recording.success for recording in open_dataset(root)] == [False, True, False]


def test_a_video_that_is_a_playlist_is_not_followed(copy):
    video, *_ = sorted((root := copy("v2.1")).glob("videos/*/*cam_high/*"))
    video.rename(video.with_name("other.mp4"))
    video.write_text("ffconcat version 1.0\nfile other.mp4\n")
    [problem] = problems(root)
    assert problem.startswith(f"{video}, episode 0: cannot be read")
