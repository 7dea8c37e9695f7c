import json
import shutil
from unittest import mock

import gymnasium as gym
import manual
import numpy as np
import pytest
import tiny_lerobot
import torch

from dreamavoid_gym import DreamAvoidError, DreamAvoidWrapper, adapt, load_policy
from dreamavoid_gym.proposer.prior import prior_of
from dreamavoid_gym.randomness import NoiseStream

pytestmark = pytest.mark.lerobot

KINDS = ["pi05", "pi0", "smolvla", "groot", "diffusion"]
TASK = "plug the charger"
VARIANTS = {kind: (kind, {}) for kind in KINDS} | {
    "pi05 relative": ("pi05", {"use_relative_actions": True, "empty_cameras": 1}),
    "smolvla aloha": ("smolvla", {"adapt_to_pi_aloha": True, "add_image_special_tokens": True}),
    "ddpm": ("diffusion", {"noise_scheduler_type": "DDPM"}),
}


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    """Return (folder, policy, processors) for a variant, each built once."""
    built = {}

    def get(name):
        if name not in built:
            folder = tmp_path_factory.mktemp("policy")
            built[name] = folder, *tiny_lerobot.save(VARIANTS[name][0], folder, **VARIANTS[name][1])
        return built[name]

    with tiny_lerobot.shrunk(), torch.no_grad():
        yield get


class Damped(gym.ActionWrapper):
    """Random weights would wreck the scene in a step, and the episode would end before its second chunk."""

    def action(self, action):
        return self.unwrapped.data.ctrl + 1e-3 * np.tanh(action)


def lerobot_frame(observation, task=TASK):
    from lerobot.policies.utils import prepare_observation_for_inference

    frame = {f"observation.images.{name}": image.copy() for name, image in observation["images"].items()}
    return prepare_observation_for_inference(frame | {"observation.state": observation["state"].copy()}, "cpu", task)


def library_chunk(policy, processors, observation, noise, task=TASK):
    policy.reset()
    batch = processors[0](lerobot_frame(observation, task))
    if policy.config.type == "diffusion":
        batch = {key: torch.stack([batch[key]] * 2, dim=1) for key in policy.config.input_features}
    return processors[1](policy.eval().predict_action_chunk(batch, noise=noise))[0].float().numpy()


def prior(adapter, observation, seed=0):
    frames = getattr(adapter, "frames", 1)
    return prior_of(adapter, [observation] * frames if frames > 1 else observation, NoiseStream(seed))


@pytest.mark.parametrize("name", [name for name in VARIANTS if name != "ddpm"])
def test_noiseless_candidates_equal_the_librarys_own_chunks(name, saved, plug):
    folder, policy, processors = saved(name)
    adapter, observation = load_policy(f"lerobot:{folder}", instruction=TASK), plug.reset(seed=0)[0]
    starts = NoiseStream(1).normal(8, *adapter.noise_shape)
    expected = [library_chunk(policy, processors, observation, start[None]) for start in starts]
    drawn = prior(adapter, observation).draw(8, NoiseStream(1), "sde", 0.0, with_base=False)
    np.testing.assert_allclose(drawn, expected, atol=1e-5, rtol=0)

    start = NoiseStream(0).normal(1, *adapter.noise_shape)
    own = library_chunk(policy, processors, observation, start)
    np.testing.assert_allclose(prior(adapter, observation).base, own, atol=1e-5, rtol=0)
    noisy = prior(adapter, observation).draw(8, NoiseStream(1), "sde", 0.3, with_base=False)
    assert np.abs(noisy - drawn).max() > 1e-3

    # Equality proves little unless every input matters.
    others = [
        observation | {"state": observation["state"] - 0.5},
        *(
            observation | {"images": observation["images"] | {key: 255 - image}}
            for key, image in observation["images"].items()
        ),
    ]
    for other in others:
        assert np.abs(library_chunk(policy, processors, other, start) - own).max() > 1e-4
    if name != "diffusion":
        assert np.abs(library_chunk(policy, processors, observation, start, "open drawer") - own).max() > 1e-4


@pytest.mark.parametrize("name", ["pi05", "diffusion", "ddpm"])
def test_base_gives_the_actions_of_lerobots_own_loop(name, saved, plug, roll):
    folder, policy, (preprocess, postprocess) = saved(name)
    plug = Damped(plug)
    actions = roll(DreamAvoidWrapper(load_policy(f"lerobot:{folder}", instruction=TASK), method="base"), plug, 3, 50)[0]
    assert len(actions) > 24
    observation = plug.reset(seed=3)[0]
    policy.eval().reset()
    torch.manual_seed(3)
    for action in actions:
        expected = postprocess(policy.select_action(preprocess(lerobot_frame(observation))))[0]
        np.testing.assert_allclose(action, expected, atol=1e-5, rtol=0)
        observation = plug.step(action)[0]


@pytest.mark.parametrize("kind", KINDS)
def test_a_loaded_object_is_recognised_and_runs_a_wrapped_episode(kind, saved, plug, checkpoint, roll):
    from lerobot.policies.factory import get_policy_class

    theirs = get_policy_class(kind).from_pretrained(saved(kind)[0])
    policy = DreamAvoidWrapper(theirs, checkpoint, trigger="always")
    actions, decisions, info = roll(policy, Damped(plug), 0)
    assert policy.proposer_name == "sde" and np.isfinite(actions).all() and "is_success" in info
    assert len(decisions) > 1 and all(decision["intervened"] for decision in decisions)


@pytest.mark.parametrize("kind", KINDS)
def test_bfloat16_stays_close_to_float32(kind, saved, plug):
    observation = plug.reset(seed=0)[0]
    full, half = (load_policy(f"lerobot:{saved(kind)[0]}?dtype={dtype}") for dtype in ("float32", "bfloat16"))
    assert any(weight.dtype == torch.bfloat16 for weight in half.policy.parameters())
    exact, rough = (prior(one, observation).draw(4, NoiseStream(1), "sde", 0.3, True) for one in (full, half))
    assert rough.dtype == np.float32 and 0 < np.abs(exact - rough).mean() < 0.1 * exact.std()


@pytest.mark.parametrize("name", ["pi05", "pi0", "smolvla", "pi05 relative", "ddpm"])
def test_several_environments_share_a_batch_and_get_their_own_chunks(name, saved, plug):
    adapter = load_policy(f"lerobot:{saved(name)[0]}")
    scenes = [plug.reset(seed=seed)[0] | {"prompt": " ".join(["plug"] * (seed + 1))} for seed in range(3)]
    first, *others = together = [prior(adapter, scene, seed) for seed, scene in enumerate(scenes)]
    first.draw_base_with(others)
    with mock.patch.object(adapter, "predict" if name == "ddpm" else "velocity", side_effect=AssertionError):
        chunks = [one.base for one in together]
    np.testing.assert_allclose(chunks, [prior(adapter, one, seed).base for seed, one in enumerate(scenes)], atol=1e-5)


def test_relative_actions_are_decoded_against_their_own_state(saved, plug):
    adapter, observation = load_policy(f"lerobot:{saved('pi05 relative')[0]}"), plug.reset(seed=0)[0]
    expected, waiting = prior(adapter, observation).base, prior(adapter, observation)
    prior(adapter, observation | {"state": observation["state"] + 1})
    np.testing.assert_array_equal(waiting.base, expected)


def test_a_missing_camera_is_refused_unless_left_out_by_name(saved, plug):
    folder, policy, processors = saved("pi05")
    observation = plug.reset(seed=0)[0]
    del observation["images"]["left_wrist"]
    with pytest.raises(DreamAvoidError, match=r"(?s)left_wrist.*The observation has"):
        prior(load_policy(f"lerobot:{folder}"), observation)
    adapter = load_policy(f"lerobot:{folder}?keys.left_wrist=none&instruction=plug+the+charger")
    expected = library_chunk(policy, processors, observation, NoiseStream(0).normal(1, *adapter.noise_shape))
    np.testing.assert_allclose(prior(adapter, observation).base, expected, atol=1e-5, rtol=0)


@pytest.mark.parametrize("kind", ["pi05", "diffusion"])
def test_damaged_weights_are_refused_and_never_replaced_by_random_ones(kind, saved, tmp_path, capsys):
    shutil.copytree(saved(kind)[0], tmp_path / "copy")
    (tmp_path / "copy" / "model.safetensors").write_bytes(b"cut short")
    with pytest.raises(DreamAvoidError, match="Cannot load the LeRobot policy"):
        load_policy(f"lerobot:{tmp_path / 'copy'}")
    assert capsys.readouterr().out == ""


def test_the_example_in_the_docs_runs(saved, tmp_path, monkeypatch):
    (tmp_path / "my-pi05").symlink_to(saved("pi05")[0])
    monkeypatch.chdir(tmp_path)
    scope = {}
    exec("".join(manual.examples("docs/policies.md", "LeRobot")), scope)
    assert scope["policy"].decision.intervened


def test_what_cannot_work_is_named(saved, tmp_path):
    from lerobot.policies.factory import make_pre_post_processors

    folder, policy, processors = saved("diffusion")
    assert adapt(policy, processors=processors, replan=4).replan == 4
    with pytest.raises(DreamAvoidError, match="keeps its normalisation outside"):
        DreamAvoidWrapper(policy, method="base")
    misplaced = {"so100.action": {"min": torch.zeros(14), "max": torch.ones(14)}}
    with pytest.raises(DreamAvoidError, match=r"statistics only for \['so100.action'\]"):
        adapt(policy, processors=make_pre_post_processors(policy.config, dataset_stats=misplaced))
    old = mock.patch("importlib.metadata.version", return_value="0.4.4")
    with old, pytest.raises(DreamAvoidError, match=r"needs lerobot==0\.7\.\*, but 0\.4\.4"):
        load_policy(f"lerobot:{folder}")
    (tmp_path / "config.json").write_text(json.dumps({"type": "act"}))
    with pytest.raises(DreamAvoidError, match=r"(?s)ACTConfig.*smolvla.*def velocity"):
        load_policy(f"lerobot:{tmp_path}")
