import json
import shutil
from functools import reduce

import numpy as np
import pytest
import torch

from dreamavoid_gym import CallablePolicy, Checkpoint, DreamAvoidError, DreamAvoidWrapper


def hold(observation, horizon=24):
    return np.tile(observation["state"], (horizon, 1))


@pytest.fixture
def copy(checkpoint, tmp_path):
    return shutil.copytree(checkpoint.folder, tmp_path / "checkpoint")


def test_the_shipped_weights_stay_under_8_mb(checkpoint):
    assert sum(path.stat().st_size for path in checkpoint.folder.rglob("*.*")) < 8_000_000


def test_loading_leaves_torchs_generator_alone(checkpoint):
    before = torch.get_rng_state()
    Checkpoint.load(checkpoint.folder)
    assert torch.equal(torch.get_rng_state(), before)


def test_another_format_version_is_refused(copy):
    manifest = copy / "checkpoint.json"
    manifest.write_text(json.dumps(json.loads(manifest.read_text()) | {"format": 7}))
    with pytest.raises(DreamAvoidError, match=r"version 7.*version 1"):
        Checkpoint.load(copy)


@pytest.mark.parametrize("name", ["checkpoint.json", "trigger.safetensors"])
def test_a_truncated_file_is_named(copy, name):
    (copy / name).write_bytes((copy / name).read_bytes()[:200])
    with pytest.raises(DreamAvoidError, match=name):
        Checkpoint.load(copy)


@pytest.mark.parametrize(
    ("place", "value"),
    [
        ("interface.cameras", "front"),
        ("interface.action_high", None),
        ("interface.action_low", [9.0] * 14),
        ("interface.horizon", []),
        ("interface.absolute_actions", "false"),
        ("models.trigger.config.frames", 0),
        ("models.trigger.config.stride", 1.5),
        ("models.trigger.config.width", 50_000),
        ("models.da-abl.config.value_layers", 10**12),
        ("models.da-abl.config.value_width", 0),
        ("trained_for", 3),
        ("validation", None),
    ],
)
def test_an_impossible_value_is_refused_before_anything_acts(copy, place, value):
    manifest = json.loads((copy / "checkpoint.json").read_text())
    *parents, key = place.split(".")
    reduce(dict.get, parents, manifest)[key] = value
    (copy / "checkpoint.json").write_text(json.dumps(manifest))
    with pytest.raises(DreamAvoidError, match="is damaged at"):
        Checkpoint.load(copy)


def test_a_deeply_nested_manifest_is_refused(copy):
    (copy / "checkpoint.json").write_text("[" * 100_000)
    with pytest.raises(DreamAvoidError, match=r"Cannot read .*checkpoint\.json"):
        Checkpoint.load(copy)


def test_the_wrong_folder_gets_a_pointer_to_the_right_one(copy):
    with pytest.raises(DreamAvoidError, match=r"Did you mean .*checkpoint"):
        Checkpoint.load(copy.parent)
    with pytest.raises(DreamAvoidError, match="a checkpoint has an encoder"):
        Checkpoint.load(copy / "policy")


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda seen: seen["images"].pop("left_wrist"), r"trained for cameras .*left_wrist.* has \{'front'"),
        (lambda seen: seen["images"].update(front=np.zeros((48, 48, 3), np.uint8)), r"\[64, 64\].*\[48, 48\]"),
        (lambda seen: seen.update(state=np.zeros(7)), "size 14.*size 7"),
    ],
)
def test_an_observation_that_does_not_fit_is_refused_naming_both_sides(plug, checkpoint, change, message):
    observation, _ = plug.reset(seed=0)
    change(observation)
    with pytest.raises(DreamAvoidError, match=message):
        DreamAvoidWrapper(hold, checkpoint)(observation)


@pytest.mark.parametrize("method", ["dreamavoid", "gpc-rank"])
def test_another_horizon_is_refused(plug, checkpoint, method):
    with pytest.raises(DreamAvoidError, match=r"\(24, 14\).*\(50, 14\)"):
        DreamAvoidWrapper(lambda seen: hold(seen, 50), checkpoint, method=method)(plug.reset(seed=0)[0])


def test_another_replanning_interval_or_action_space_is_refused(landing, checkpoint):
    with pytest.raises(DreamAvoidError, match=r"24.*is 8"):
        DreamAvoidWrapper(CallablePolicy(hold, replan=8), checkpoint)
    with pytest.raises(DreamAvoidError, match=r"\(14,\).*\(2,\)"):
        DreamAvoidWrapper(hold, checkpoint).attach(landing)


@pytest.mark.parametrize("part", ["encoder", "trigger", "dreamavoid"])
def test_nan_from_any_model_leaves_the_base_policy_running(plug, small, checkpoint, roll, part):
    poisoned = Checkpoint.load(checkpoint.folder)
    for weight in (poisoned.evaluators.get(part) or getattr(poisoned, part)).parameters():
        weight.fill_(torch.nan)
    actions, decisions, _ = roll(DreamAvoidWrapper(small, poisoned), plug, 0)
    np.testing.assert_array_equal(actions, roll(DreamAvoidWrapper(small, method="base"), plug, 0)[0])
    assert any(decision["fallback"] for decision in decisions)


def test_a_checkpoint_that_did_not_beat_base_says_so_and_leaves_the_policy_alone(plug, small, copy, roll):
    manifest = copy / "checkpoint.json"
    manifest.write_text(json.dumps(json.loads(manifest.read_text()) | {"validation": {"beats_base": False}}))
    with pytest.warns(UserWarning, match="did not beat the policy alone"):
        policy = DreamAvoidWrapper(small, copy)
    np.testing.assert_array_equal(roll(policy, plug, 0)[0], roll(DreamAvoidWrapper(small, method="base"), plug, 0)[0])
    assert any(each["intervened"] for each in roll(DreamAvoidWrapper(small, copy, trigger="window"), plug, 0)[1])
