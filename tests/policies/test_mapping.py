import numpy as np
import pytest
import torch

from dreamavoid_gym import DreamAvoidError
from dreamavoid_gym.policies.camera_names import match_cameras
from dreamavoid_gym.policies.mapping import ObservationMap

RIG = ["images.front", "images.left_wrist", "images.right_wrist"]
IMAGE = np.random.default_rng(0).integers(256, size=(6, 8, 3), dtype=np.uint8)
SEEN = {"images": {"front": IMAGE, "wrist": 255 - IMAGE}, "state": np.arange(7.0), "prompt": "lift"}


@pytest.mark.parametrize(
    ("wanted", "present", "expected"),
    [
        (["cam_right_wrist", "cam_high", "cam_left_wrist"], RIG, [RIG[2], RIG[0], RIG[1]]),
        (["base_0_rgb", "left_wrist_0_rgb", "right_wrist_0_rgb"], RIG, RIG),
        (["observation/image", "observation/wrist_image"], ["robot0_eye_in_hand_image", "agentview_image"], None),
        (["observation.images.image", "observation.images.image2"], ["pixels.image", "pixels.image2"], "same"),
        (["base_0_rgb", "left_wrist_0_rgb"], ["top", "wrist"], "same"),
        (["observation.image"], ["pixels"], "same"),
        (["observation.images.FRONT"], RIG, [RIG[0]]),
    ],
)
def test_cameras_are_paired_by_name_or_role(wanted, present, expected):
    expected = present if expected == "same" else expected or present[::-1]
    assert match_cameras(wanted, present) == dict(zip(wanted, expected, strict=True))


@pytest.mark.parametrize(
    ("wanted", "present"),
    [
        (["camera1", "camera2"], ["front", "wrist"]),
        (["wrist"], RIG),
        (["wrist"], ["front"]),
        (["left_wrist"], ["right_wrist"]),
        (["base"], ["front", "top"]),
        (["image"], ["front", "wrist"]),
    ],
)
def test_a_guess_is_never_made(wanted, present):
    assert match_cameras(wanted, present) == {}


@pytest.mark.parametrize(
    "form",
    [
        lambda image: image,
        lambda image: image.transpose(2, 0, 1),
        lambda image: image / 255,
        lambda image: torch.tensor(image).permute(2, 0, 1)[None] / 255,
    ],
)
def test_every_form_of_an_image_gives_the_same_pixels(form):
    seen = {"a": {"b": {"top": form(IMAGE)}}, "agent_pos": torch.ones(1, 2), "task": ["lift"]}
    mapped = ObservationMap(["observation.images.top"], {"observation.state": 2})(seen)
    np.testing.assert_array_equal(mapped.cameras["observation.images.top"], IMAGE)
    assert mapped.states["observation.state"].tolist() == [1, 1] and mapped.instruction == "lift"


def test_an_ambiguous_pairing_lists_both_sides_and_keys_settle_it():
    cameras = ["observation.images.camera1", "observation.images.camera2"]
    with pytest.raises(DreamAvoidError, match=r"(?s)camera1.*camera2.*images\.front.*images\.wrist.*keys\.POLICY_KEY"):
        ObservationMap(cameras, {"state": 7})(SEEN)
    mapped = ObservationMap(cameras, {"state": 7}, {"camera1": "wrist"})(SEEN)
    np.testing.assert_array_equal(list(mapped.cameras.values()), [255 - IMAGE, IMAGE])


def test_states_are_matched_by_name_or_cut_and_joined_as_told():
    groups = {"state.arm": 6, "state.gripper": 1}
    named = ObservationMap([], groups)({"arm": np.ones(6), "gripper": 0.5, "prompt": "lift"}).states
    assert named["state.gripper"].tolist() == [0.5]
    with pytest.raises(DreamAvoidError, match="Cannot tell which numbers"):
        ObservationMap([], groups)(SEEN)
    cut = ObservationMap([], groups, {"arm": "state[4:], state[:3]", "gripper": "state[3:4]"})(SEEN).states
    assert [part.tolist() for part in cut.values()] == [[4, 5, 6, 0, 1, 2], [3]]


@pytest.mark.parametrize(
    ("arguments", "seen", "message"),
    [
        ({"states": {"state": 8}}, SEEN, "would get 7 numbers"),
        ({"keys": {"side": "front"}}, SEEN, "the policy's inputs are"),
        ({"keys": {"front": "side"}}, SEEN, "not one such part"),
        ({"keys": {"front": "none"}}, SEEN, "Cannot tell which camera"),
        ({}, SEEN | {"prompt": ""}, "needs an instruction"),
        ({}, SEEN | {"images": {"front": IMAGE.astype(float)}}, "floats from 0 to 1"),
        ({"cameras": ["front", "extra", "other"], "optional": ["extra", "other"]}, SEEN, "Cannot tell which camera"),
    ],
)
def test_a_misfit_is_named(arguments, seen, message):
    with pytest.raises(DreamAvoidError, match=message):
        ObservationMap(**{"cameras": ["front"], "states": {"state": 7}} | arguments)(seen)
