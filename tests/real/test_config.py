import pytest

from dreamavoid_gym import DreamAvoidError
from real import load_config
from real.config import INSTRUCTIONS
from real.config_file import EXAMPLE

TEXT = EXAMPLE.read_text("utf-8")


def loaded(tmp_path, content):
    path = tmp_path / "rig.toml"
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return load_config(path)


def test_the_example_is_the_papers_rig():
    rig = load_config(EXAMPLE)
    assert (list(rig.arms), list(rig.cameras)) == (["left", "right"], ["front", "left_wrist", "right_wrist"])
    assert rig.cameras["front"].shape == (480, 640, 3)
    assert list(INSTRUCTIONS) == ["cup", "charger", "cap", "screw"]


def test_a_file_from_windows_reads_the_same(tmp_path):
    assert loaded(tmp_path, TEXT.replace("\n", "\r\n").encode("utf-8-sig")) == load_config(EXAMPLE)


def test_the_left_arm_comes_first_whatever_the_order(tmp_path):
    swapped = TEXT.replace("arms.left", "arms.x").replace("arms.right", "arms.left").replace("arms.x", "arms.right")
    assert [arm.channel for arm in loaded(tmp_path, swapped).arms.values()] == ["can_right", "can_left"]


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("step_degrees = 3.0", "step_degree = 1", "Unknown key 'step_degree'"),
        ("step_degrees = 3.0", "step_degrees = nan", "step_degrees must be a number from 0.1 to 6"),
        ("step_degrees = 3.0", "step_degrees = 300", "step_degrees must be"),
        ("step_degrees = 3.0", "step_degrees = true", "step_degrees must be"),
        ("step_degrees = 3.0", "step_degrees = 1,5", "line 24.*= 1,5"),
        ("step_degrees = 3.0", "trigger_hz = 0.5", "trigger_hz must be a number from 1"),
        ("speed_percent = 50", "speed_percent = 0.5", "whole number"),
        ("[control]", "[controls]", "Unknown section"),
        ("[arms.left]", "[arms.Left]", "Unknown arm 'Left'"),
        ("[arms.left]", "[[arms.left]]", "must be a section"),
        ('"can_right"', '"can_left"', "channel of its own"),
        ("[0, 0, 0, 0, 0, 0]", "[0, 0, 0, 95, 0, 0]", r"\[arms.left\]: J4 of home_degrees must be a number from -89"),
        ("[0, 0, 0, 0, 0, 0]", "[0, 0, 0]", "list of 6"),
        ("home_gripper_mm = 60", "", "add home_gripper_mm"),
        ("home_gripper_mm = 60", "home_gripper_mm = 80", "from 0 to 70"),
        ('"000000000001"', "123456789012", "in quotes"),
        ('"000000000001"', '"000000000002"', "same device"),
        ('"000000000001"', '"1"\nresize = 224', "list of 2"),
        (TEXT, "", "at least one"),
        ('"can_left"', '"can\\u0000"', "channel must be a name"),
        ("[cameras.front]", '[cameras.""]', "a camera needs a name"),
        ('realsense = "000000000001"', "opencv = 99999999999", "opencv must be a whole number"),
        ("3.0", "[" * 5000, "nested too deeply"),
        ("3.0", "9" * 5000, "(digits|step_degrees must be)"),
        ("3.0", "3 " + "#" * 16_000, "over 16,000 characters"),
    ],
    ids=lambda value: value[:24],
)
def test_a_mistake_is_refused_by_name(tmp_path, old, new, message):
    with pytest.raises(DreamAvoidError, match=f"rig.toml.*{message}"):
        loaded(tmp_path, TEXT.replace(old, new))


def test_another_encoding_is_refused(tmp_path):
    with pytest.raises(DreamAvoidError, match="Save it as UTF-8"):
        loaded(tmp_path, TEXT.encode("utf-16"))
