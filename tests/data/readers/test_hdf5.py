import json

import h5py
import numpy as np
import pytest
from recorded import SIZE, alike, aloha, clip, libero, numbers, rewrite, robotwin

from benchmarks.robotwin.scene import CAMERAS as ROBOTWIN_CAMERAS
from dreamavoid_gym.data.dataset import DatasetError, open_dataset


@pytest.mark.parametrize("storage", ["raw", "channels first", "padded", "strings", "ragged"])
def test_aloha_frames_come_back_as_rgb_however_they_are_stored(storage, tmp_path):
    [recording] = open_dataset(aloha(tmp_path / "episode_12.hdf5", storage=storage))
    assert (recording.index, recording.cameras) == (12, {"cam_high": SIZE, "cam_wrist": SIZE})
    assert alike(recording.frames()["cam_wrist"], clip(6, 1))
    np.testing.assert_array_equal(recording.actions(), numbers(6, 4))
    np.testing.assert_array_equal(recording.states(), numbers(6, 5, 1))
    assert alike(open_dataset(tmp_path, swap_colours=True)[0].frames()["cam_high"], clip(6)[..., ::-1])


@pytest.mark.parametrize(
    ("stored", "read"), [(True, True), (0, False), (1.0, True), ("False", False), (np.bytes_("true"), True)]
)
def test_success_is_read_however_it_is_typed(stored, read, tmp_path):
    assert open_dataset(aloha(tmp_path / "a.h5", success=stored))[0].success is read


def test_an_outcome_is_never_guessed(tmp_path):
    assert open_dataset(aloha(tmp_path / "a.h5"))[0].success is None
    with pytest.raises(DatasetError, match="its success is 'maybe'"):
        open_dataset(aloha(tmp_path / "a.h5", success="maybe"))


@pytest.mark.parametrize(
    ("attributes", "given", "fps"), [({"sim": False}, None, 50), ({}, None, 30), ({"fps": 25}, None, 25), ({}, 15, 15)]
)
def test_a_frame_rate_that_is_assumed_is_announced(attributes, given, fps, tmp_path, caplog):
    assert open_dataset(aloha(tmp_path / "a.h5", **attributes), fps=given).fps == fps
    assert ("--fps" in caplog.text) == (fps >= 30)


def test_a_cut_jpeg_names_its_camera_and_step(tmp_path):
    path = aloha(tmp_path / "episode_3.hdf5", storage="ragged")
    with h5py.File(path, "a") as file:
        file["observations/images/cam_high"][4] = file["observations/images/cam_high"][4][:-100]
    with pytest.raises(DatasetError, match=r"episode_3.hdf5, episode 3, camera 'cam_high', step 4"):
        open_dataset(path)[0].frames()


def test_frames_that_are_not_uint8_are_refused(tmp_path):
    rewrite(aloha(tmp_path / "a.h5"), "observations/images/cam_high", lambda images: images / 255)
    with pytest.raises(DatasetError, match="'cam_high': is float64"):
        open_dataset(tmp_path)
    assert list(open_dataset(tmp_path, cameras=["cam_wrist"]).cameras) == ["cam_wrist"]


def test_libero_is_turned_and_each_observation_gets_the_action_that_followed_it(tmp_path):
    dataset = open_dataset(libero(tmp_path / "drawer_demo.hdf5", demos=11))
    assert [recording.index for recording in dataset] == list(range(11))
    assert (list(dataset.cameras), dataset.fps) == (["front", "wrist"], 20)
    assert (dataset[2].instruction, dataset[2].success) == ("open the drawer", True)
    np.testing.assert_array_equal(dataset[2].frames()["front"], clip(5, 2)[:, ::-1, ::-1])
    np.testing.assert_array_equal(dataset[2].states(), numbers(5, 8, 3))
    np.testing.assert_array_equal(dataset[2].actions(), numbers(5, 7, 2)[[1, 2, 3, 4, 4]])


def test_regenerated_libero_is_already_aligned(tmp_path):
    [recording] = open_dataset(libero(tmp_path / "KITCHEN_SCENE10_close_it_demo.hdf5", 1, official=False))
    assert recording.instruction == "close it"
    np.testing.assert_array_equal(recording.actions(), numbers(5, 7))


def test_robomimic_leaves_out_the_objects_pose_and_reads_only_sparse_rewards_as_outcomes(tmp_path):
    with h5py.File(tmp_path / "image.hdf5", "w") as file:
        for index, rewards in enumerate([[0, 1, 1], [0, 0, 0], [0.1, 0.2, 0.3]]):
            demo = file.create_group(f"data/demo_{index}")
            demo["actions"], demo["rewards"], demo["obs/agentview_image"] = numbers(3, 7), rewards, clip(3)
            parts = np.hsplit(numbers(3, 12), [3, 7, 9])
            demo.update(
                zip(
                    ["obs/robot0_eef_pos", "obs/robot0_eef_quat", "obs/robot0_gripper_qpos", "obs/object"],
                    parts,
                    strict=True,
                )
            )
        file["data"].attrs["env_args"] = json.dumps({"env_kwargs": {"control_freq": 10}})
    dataset = open_dataset(tmp_path)
    assert (dataset.fps, [recording.success for recording in dataset]) == (10, [True, False, None])
    np.testing.assert_array_equal(dataset[0].states(), numbers(3, 12)[:, :9])
    np.testing.assert_array_equal(dataset[0].frames()["agentview_image"], clip(3))


def test_robotwin_has_the_environments_cameras_and_the_next_joints_as_actions(tmp_path, caplog):
    [recording] = open_dataset(robotwin(tmp_path / "handover/demo_clean", index=4))
    assert list(recording.cameras) == list(ROBOTWIN_CAMERAS)
    assert "'front_camera' is not read" in caplog.text
    assert (recording.name, recording.index) == ("handover-demo_clean-episode4", 4)
    assert (recording.instruction, recording.success, recording.fps) == ("Hand it over.", True, 17)
    assert alike(recording.frames()["cam_left_wrist"], clip(5, 1))
    np.testing.assert_array_equal(recording.actions()[:-1], recording.states()[1:])
    assert list(open_dataset(tmp_path, cameras=["front_camera"]).cameras) == ["front_camera"]
