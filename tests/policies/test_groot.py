import copy
import json
import shutil
import subprocess
import sys
from unittest.mock import patch

import manual
import numpy as np
import pytest
import tiny_groot
import torch
from tiny_groot import CAMERAS, EMBODIMENTS, LANGUAGE, NOISE_SHAPE

from dreamavoid_gym import DreamAvoidError, DreamAvoidWrapper, load_policy
from dreamavoid_gym.policies.groot import GrootPolicy
from dreamavoid_gym.proposer.prior import prior_of
from dreamavoid_gym.randomness import NoiseStream

pytestmark = pytest.mark.groot


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    with tiny_groot.checkout_with_tiny_eagle():
        yield tiny_groot.save_checkpoint(tmp_path_factory.mktemp("groot"))


@pytest.fixture(scope="module")
def policies(folder):
    return {tag: load_policy(f"groot:{folder}?embodiment={tag}&device=cpu&dtype=float32") for tag in EMBODIMENTS}


@pytest.fixture
def joints(policies):
    return policies["oxe_droid"]


def frame(tag="oxe_droid", seed=0):
    rng = np.random.default_rng(seed)
    return {
        "video": {
            name: rng.integers(256, size=(4, 4, 3), dtype=np.uint8).repeat(16, 0).repeat(16, 1) for name in CAMERAS
        },
        "state": {name: rng.uniform(-1, 1, size).astype(np.float32) for name, size in EMBODIMENTS[tag][2].items()},
        "prompt": "Plug in the charger.",
    }


def native(frames, tag="oxe_droid", count=1):
    nested = {
        kind: {name: np.array([[frames[at - 1][kind][name] for at in deltas]] * count) for name in frames[0][kind]}
        for kind, deltas in zip(("video", "state"), EMBODIMENTS[tag], strict=False)
    }
    return nested | {"language": {LANGUAGE: [[frames[-1]["prompt"]]] * count}}


def own_chunks(policy, frames, seed, count=1):
    """Run the library's `get_action`. It draws bfloat16 noise differently, so the noise is handed to it."""
    tag, noise = policy.embodiment_tag.value, NoiseStream(seed).normal(count, *NOISE_SHAPE)
    with patch("torch.randn", lambda size, dtype, device: noise.to(dtype)):
        groups, _ = policy.get_action(native(frames, tag, count))
    return np.concatenate([groups[name] for name in EMBODIMENTS[tag][3]], axis=-1)


def base_chunk(policy, observation):
    return prior_of(policy, observation, NoiseStream(0)).base


@pytest.mark.parametrize("tag", ["oxe_droid", "gr1"])
def test_zero_noise_gives_the_librarys_own_chunks(policies, tag):
    policy = policies[tag]
    assert policy.frames == {"oxe_droid": 1, "gr1": 3}[tag]
    frames = [frame(tag, seed) for seed in range(policy.frames)]
    prior = prior_of(policy, frames if policy.frames > 1 else frames[0], NoiseStream(1))
    np.testing.assert_allclose(prior.base, own_chunks(policy.policy, frames, 1)[0], atol=1e-5, rtol=0)
    candidates = prior.draw(8, NoiseStream(2), "sde", 0.0, with_base=False)
    np.testing.assert_allclose(candidates, own_chunks(policy.policy, frames, 2, 8), atol=1e-5, rtol=0)
    assert candidates.shape == (8, 24, 14)
    assert candidates.std(axis=0).mean() > 0.1


@pytest.mark.parametrize("part", [*CAMERAS, "state", "prompt"])
def test_every_input_moves_the_velocity(joints, part):
    changed, other = frame(), frame(seed=1) | {"prompt": "Open the drawer."}
    if part in CAMERAS:
        changed["video"][part] = other["video"][part]
    else:
        changed[part] = other[part]
    x = NoiseStream(0).normal(1, *NOISE_SHAPE)
    before, after = (joints.velocity(joints.encode(each), x, 1.0) for each in (frame(), changed))
    assert (before - after).abs().max() > 0.01


def test_ten_steps_fall_into_the_librarys_time_buckets(joints, monkeypatch):
    monkeypatch.setattr(joints.policy.model.action_head, "num_inference_timesteps", 10)
    chunk = base_chunk(GrootPolicy(joints.policy), frame())
    np.testing.assert_allclose(chunk, own_chunks(joints.policy, [frame()], 0)[0], atol=1e-5, rtol=0)


def test_bfloat16_is_the_default_and_stays_close_to_the_library(folder, capsys):
    policy = load_policy(f"groot:{folder}?embodiment=OXE_DROID&device=cpu")
    assert capsys.readouterr().out == ""
    assert policy.policy.model.dtype == torch.bfloat16
    candidates = prior_of(policy, frame(), NoiseStream(1)).draw(8, NoiseStream(2), "sde", 0.0, with_base=False)
    np.testing.assert_allclose(candidates, own_chunks(policy.policy, [frame()], 2, 8), atol=0.05, rtol=0)


def test_candidates_share_the_backbone_and_its_projections(joints):
    model, batches = joints.policy.model, []
    keys = model.action_head.model.transformer_blocks[0].attn1.to_k
    with (
        model.backbone.register_forward_hook(lambda *_: batches.append("backbone")),
        keys.register_forward_hook(lambda module, inputs, output: batches.append(len(output))),
    ):
        prior_of(joints, frame(), NoiseStream(0)).draw(8, NoiseStream(1), "sde", 0.3, with_base=True)
    assert batches == ["backbone", 1, 1, 1, 1]


def test_without_flash_attention_each_image_is_still_encoded_alone(joints):
    encode = joints.policy.model.backbone.model.extract_feature
    images = list(NoiseStream(0).normal(2, 1, 3, 56, 56))
    torch.testing.assert_close(encode(images), torch.cat([encode([image]) for image in images]))


def test_a_non_finite_candidate_stays_so_and_spares_the_others(policies):
    policy = policies["gr1"]
    context, x = policy.encode([frame("gr1")] * 3), NoiseStream(0).normal(3, *NOISE_SHAPE)
    x[0, 0, 4], x[1, 0, 0] = np.nan, np.inf
    assert np.isfinite(policy.decode(context, x)).all(axis=(1, 2)).tolist() == [False, False, True]
    assert np.isnan(policy.decode(context, x[:2])).all()


def test_the_librarys_objects_are_recognised_and_keep_their_own_observations(joints):
    from gr00t.policy.gr00t_policy import Gr00tSimPolicyWrapper

    nested = {kind: {name: batch[0] for name, batch in part.items()} for kind, part in native([frame()]).items()}
    flat = {f"{kind}.{name}": value for kind in ("video", "state") for name, value in nested[kind].items()}
    flat[LANGUAGE] = (frame()["prompt"],)
    for policy, observation in ((joints.policy, nested), (Gr00tSimPolicyWrapper(joints.policy), flat)):
        wrapper = DreamAvoidWrapper(policy, method="base")
        wrapper.reset(seed=0)
        assert wrapper.replan == 8
        np.testing.assert_array_equal(wrapper.infer(observation)["actions"], base_chunk(joints, frame()))


def test_a_wrapped_episode_intervenes(policies, checkpoint, plug, roll):
    wrapper = DreamAvoidWrapper(policies["new_embodiment"].policy, checkpoint, trigger="always")
    actions, decisions, _ = roll(wrapper, plug, seed=0)
    np.testing.assert_allclose(actions[0, :13], plug.reset(seed=0)[0]["state"][:13], atol=1e-4)
    assert len(decisions) > 1
    assert all(decision["intervened"] for decision in decisions)
    assert wrapper.proposer_name == "sde"


def test_the_manuals_examples_run(folder, joints, tmp_path, monkeypatch, caplog):
    (tmp_path / "my-groot").symlink_to(folder)
    monkeypatch.chdir(tmp_path)
    scope = {}
    exec("".join(manual.examples("docs/policies.md", "Isaac-GR00T")), scope)
    assert scope["policy"].decision.intervened
    assert "base chunk" not in caplog.text


def test_a_lone_embodiment_needs_no_name(folder, tmp_path):
    statistics = shutil.copytree(folder, tmp_path / "one") / "statistics.json"
    statistics.write_text(json.dumps({"gr1": json.loads(statistics.read_text())["gr1"]}))
    assert load_policy(f"groot:{statistics.parent}?device=cpu").policy.embodiment_tag.value == "gr1"


@pytest.mark.parametrize(
    ("query", "message"),
    [
        ("", r"\['gr1', 'new_embodiment', 'oxe_droid'\]\. Choose one"),
        ("embodiment=unitree_g1", r"\['gr1', 'new_embodiment', 'oxe_droid'\]\. 'unitree_g1' is not one"),
        ("dtype=float16", "Unknown dtype"),
        ("device=gpu", "Unknown device"),
        ("device=cuda:99", "no device cuda:99"),
    ],
)
def test_bad_options_are_named(folder, query, message):
    with pytest.raises(DreamAvoidError, match=message):
        load_policy(f"groot:{folder}?{query}")


@pytest.mark.parametrize(("model_type", "name"), [("gr00t_n1_5", "N1.5"), ("Gr00tN1d7", "N1.7")])
def test_another_releases_checkpoint_or_object_is_named(joints, tmp_path, monkeypatch, model_type, name):
    (tmp_path / "config.json").write_text(json.dumps({"model_type": model_type}))
    monkeypatch.setattr(joints.policy.model.config, "model_type", model_type)
    for policy in (f"groot:{tmp_path}", joints.policy):
        with pytest.raises(DreamAvoidError, match=f"holds GR00T {name}"):
            DreamAvoidWrapper(policy, method="base")


def test_another_installed_release_is_named(tmp_path):
    (tmp_path / "gr00t/model/gr00t_n1d7").mkdir(parents=True)
    (tmp_path / "gr00t/__init__.py").touch()
    code = "from dreamavoid_gym import load_policy; load_policy('groot:.')"
    result = subprocess.run([sys.executable, "-c", code], cwd=tmp_path, capture_output=True, text=True, timeout=120)
    assert "The installed Isaac-GR00T is N1.7" in result.stderr


def test_a_folder_that_is_no_checkpoint_is_named(folder, tmp_path):
    for path in (tmp_path, tmp_path / "absent"):
        with pytest.raises(DreamAvoidError, match=r"Cannot read config\.json"):
            load_policy(f"groot:{path}")


def test_a_changed_loop_is_refused(joints, monkeypatch):
    monkeypatch.setattr(joints.policy.model.action_head, "get_action_with_features", lambda features, options: None)
    with pytest.raises(DreamAvoidError, match=r"takes \['features', 'options'\]"):
        GrootPolicy(joints.policy)


def test_a_subclass_is_accepted_unless_it_changes_the_actions(joints):
    policy = copy.copy(joints.policy)
    policy.__class__ = type("Plain", (type(policy),), {})
    assert DreamAvoidWrapper(policy, method="base").policy.policy is policy
    policy.__class__ = type("Smoothed", (type(policy),), {"_get_action": lambda *_: None})
    with pytest.raises(DreamAvoidError, match="get_action not overridden"):
        DreamAvoidWrapper(policy, method="base")
