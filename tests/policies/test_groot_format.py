import numpy as np
import pytest

from dreamavoid_gym.errors import MismatchError
from dreamavoid_gym.policies.groot_format import GrootFormat

SPLIT = {"hand": "state[2:]", "state.arm": "state[:2]"}


def modalities(video=(0,), state=(0,), language="annotation.language.language_instruction"):
    return {
        "video": {"delta_indices": video, "modality_keys": ["ego_view"]},
        "state": {"delta_indices": state, "modality_keys": ["hand", "arm"]},
        "action": {"delta_indices": [0, 1], "modality_keys": ["hand", "arm"]},
        "language": {"delta_indices": [0], "modality_keys": [language]},
    }


def frame(step=0):
    return {"front": np.full((8, 8, 3), step, np.uint8), "state": step + np.array([0, 0.25, 0.5]), "prompt": "go"}


def test_each_modality_takes_its_own_delta_indices():
    form = GrootFormat(modalities(video=(-3, 0), state=(-1, 0)), SPLIT)
    assert form.frames == 4
    nested = form.observation([frame(step) for step in range(4)])
    assert nested["video"]["ego_view"].shape == (1, 2, 8, 8, 3)
    assert nested["video"]["ego_view"][0, :, 0, 0, 0].tolist() == [0, 3]
    assert nested["state"]["hand"].tolist() == [[[2.5], [3.5]]]
    assert nested["state"]["arm"].dtype == np.float32
    with pytest.raises(MismatchError, match="last 4 observations"):
        form.observation(frame())


@pytest.mark.parametrize(
    ("language", "env_key", "instruction", "expected"),
    [
        ("annotation.text", "other", None, "go"),
        ("annotation.text", "annotation.text", None, "own"),
        ("task", "annotation.human.coarse_action", None, "own"),
        ("annotation.text", "annotation.text", "given", "given"),
    ],
)
def test_the_instruction_is_the_users_then_the_policys_own_key_then_the_usual(language, env_key, instruction, expected):
    form = GrootFormat(modalities(language=language), SPLIT, instruction)
    assert form.observation(frame() | {env_key: "own"})["language"] == {language: [[expected]]}


def test_groups_are_joined_in_the_configs_order():
    form = GrootFormat(modalities())
    assert form.chunks({"arm": np.zeros((1, 2, 2)), "hand": np.ones((1, 2, 1))}).tolist() == [[[1, 0, 0]] * 2]
    with pytest.raises(MismatchError, match=r"\['hand', 'arm'\], but got \['arm'\]"):
        form.chunks({"arm": np.zeros((1, 2, 2))})


def test_one_vector_is_never_split_by_guesswork():
    with pytest.raises(MismatchError, match=r"state\.hand"):
        GrootFormat(modalities(), state_sizes={"hand": 1, "arm": 2}).observation(frame())


@pytest.mark.parametrize(("config", "message"), [({}, "lacks"), (modalities(video=(0, 1)), "future")])
def test_an_unusable_config_is_refused(config, message):
    with pytest.raises(MismatchError, match=message):
        GrootFormat(config)
