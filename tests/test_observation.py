import numpy as np
import pytest
import torch

from dreamavoid_gym import DreamAvoidError
from dreamavoid_gym.observation import read_observation, stack_views

IMAGE = np.random.default_rng(0).integers(0, 256, (6, 8, 3), np.uint8)


@pytest.mark.parametrize(
    "raw",
    [
        {"images": {"top": IMAGE}, "state": [1, 2], "prompt": "go", "goal": [9.0]},
        {"pixels": {"top": IMAGE.transpose(2, 0, 1)}, "agent_pos": np.array([1.0, 2.0]), "task": "go"},
        {
            "observation.images.top": torch.tensor(IMAGE).permute(2, 0, 1) / 255,
            "observation.state": [1, 2],
            "task": "go",
        },
        {"observation/top": IMAGE, "robot": {"state": {"gripper": 2, "arm": [1]}}, "instruction": "go"},
    ],
)
def test_common_layouts_give_one_form(raw):
    seen = read_observation(raw)
    np.testing.assert_array_equal(seen.cameras["top"], IMAGE)
    assert (list(seen.cameras), seen.state.tolist(), seen.state.dtype, seen.instruction) == (
        ["top"],
        [1, 2],
        "f4",
        "go",
    )


@pytest.mark.parametrize(
    "raw",
    [
        {"agent_pos": [1], "cube": {"state": [9]}},
        {"robot0_proprio-state": [1], "object-state": [9]},
        {"state": [1], "qpos": [9]},
        (IMAGE, np.array([1])),
        np.array([1]),
    ],
)
def test_an_objects_pose_stays_out_of_the_state(raw):
    assert read_observation(raw).state.tolist() == [1]


@pytest.mark.parametrize("raw", [{"agent.qpos": [1], "cube.qpos": [9]}, {"arm": [1], "cube": [9]}])
def test_an_ambiguous_state_is_refused(raw):
    with pytest.raises(DreamAvoidError, match=r"cube.*top-level key"):
        read_observation(raw)


def test_cameras_that_share_a_last_name_are_both_kept():
    seen = read_observation({"head": {"rgb": IMAGE}, "wrist": {"rgb": IMAGE[::-1]}})
    assert list(seen.cameras) == ["head.rgb", "wrist.rgb"]


def test_floats_up_to_255_are_refused_rather_than_guessed_at():
    with pytest.raises(DreamAvoidError, match="'top' must be uint8, or floats from 0 to 1"):
        read_observation({"top": IMAGE.astype(float)})


def test_a_frame_is_prepared_alike_alone_and_in_a_clip():
    clip = np.random.default_rng(0).integers(0, 256, (3, 100, 120, 3), np.uint8)
    assert torch.equal(stack_views([clip], 64)[1:2], stack_views([clip[1][None]], 64))
