import functools
import importlib
import os
import sys
from dataclasses import replace
from pathlib import Path

import manual
import numpy as np
import pytest
import torch

from dreamavoid_gym import DreamAvoidWrapper, load_policy
from dreamavoid_gym.errors import DreamAvoidError
from dreamavoid_gym.policies.loading import as_policy
from dreamavoid_gym.policies.openpi import adapt
from dreamavoid_gym.proposer.prior import prior_of
from dreamavoid_gym.randomness import NoiseStream

pytestmark = pytest.mark.openpi
both_frameworks = pytest.mark.parametrize("framework", ["torch", "jax"])
TOLERANCES = {"float32": 1e-5, "bfloat16": 0.02}


@pytest.fixture(scope="module")
def tiny(tmp_path_factory):
    checkout = Path(os.environ.get("OPENPI_CHECKOUT", "")).resolve()
    assert (checkout / "src/openpi").is_dir(), "Set OPENPI_CHECKOUT to a checkout of openpi."
    with pytest.MonkeyPatch.context() as patch:
        patch.syspath_prepend(checkout / "src")
        patch.syspath_prepend(checkout / "packages/openpi-client/src")
        module = importlib.import_module("tiny_openpi")
        assert Path(module.gemma.__file__).is_relative_to(checkout)
        module.shrink(patch, tmp_path_factory.mktemp("openpi"))
        yield module


@pytest.fixture(scope="module")
def build(tiny):
    model = functools.cache(tiny.random_model)

    def policy(framework="torch", name="pi05_aloha", dtype="float32", horizon=50, **settings):
        config = tiny.config(name, dtype=dtype, action_horizon=horizon)
        return tiny.policy(model(framework, config.model), config, name.split("_")[1], **settings)

    return functools.cache(policy)


@pytest.fixture(scope="module")
def saved(tiny, build, tmp_path_factory):
    return functools.cache(
        lambda framework: tiny.save(build(framework)._model, tmp_path_factory.mktemp("checkpoints") / "pi05_base")
    )


def chunk(policy, observation):
    return prior_of(as_policy(policy), observation, NoiseStream(0)).base


def own_chunks(policy, observation, count=1, seed=0):
    starts = NoiseStream(seed).normal(count, *adapt(policy).noise_shape).numpy()
    return np.stack([policy.infer(observation, noise=start)["actions"] for start in starts])


def assert_same(ours, own, tolerance=1e-5):
    np.testing.assert_allclose(ours, own.reshape(ours.shape), rtol=0, atol=tolerance)


@both_frameworks
@pytest.mark.parametrize("name", ["pi05_aloha", "pi0_aloha"])
@pytest.mark.parametrize("dtype", TOLERANCES)
def test_no_noise_gives_openpis_own_chunks(tiny, build, framework, name, dtype):
    policy, observation = build(framework, name, dtype), tiny.aloha_observation()
    prior = prior_of(as_policy(policy), observation, NoiseStream(0))
    ours = np.stack([prior.base, *prior.draw(8, NoiseStream(1), "sde", 0.0, False)])
    own = np.concatenate([own_chunks(policy, observation), own_chunks(policy, observation, 8, seed=1)])
    print(f"Largest difference: {np.abs(ours - own).max():.1e}")
    assert (ours.shape, ours.dtype) == ((9, 50, 14), np.float32)
    assert_same(ours, own, TOLERANCES[dtype])


@both_frameworks
@pytest.mark.parametrize("name", ["pi05_aloha", "pi0_aloha"])
def test_the_chunk_depends_on_each_camera_the_state_and_the_prompt(tiny, build, framework, name):
    policy, seen, other = build(framework, name), tiny.aloha_observation(), tiny.aloha_observation(1)
    changes = [{"images": seen["images"] | {camera: image}} for camera, image in other["images"].items()]
    for change in [*changes, {"state": other["state"]}, {"prompt": "Plug the charger into the socket."}]:
        # The state is never added to a gripper's actions, so only the network can move them.
        assert np.abs(chunk(policy, seen | change) - chunk(policy, seen))[:, [6, 13]].max() > 1e-3


@both_frameworks
def test_candidates_differ_and_leave_the_base_chunk_alone(tiny, build, framework):
    prior = prior_of(as_policy(build(framework)), tiny.aloha_observation(), NoiseStream(0))
    quiet, noisy = (prior.draw(8, NoiseStream(1), "sde", level, True) for level in (0.0, 0.3))
    assert np.abs(noisy - quiet)[1:].max(axis=(1, 2)).min() > 0.05
    assert_same(noisy[0], prior.base)


def test_the_prefix_is_read_once_and_never_copied(tiny, build, monkeypatch):
    network, calls = build()._model.paligemma_with_expert, []
    forward = network.forward
    monkeypatch.setattr(network, "forward", lambda **given: calls.append(given) or forward(**given))
    DreamAvoidWrapper(build(), method="consensus", candidates=8)(tiny.aloha_observation())
    assert [call["inputs_embeds"][0] is not None for call in calls] == [True] + [False] * 10
    assert calls[-1]["inputs_embeds"][1].shape[:2] == (1, 8 * 50)
    assert calls[-1]["past_key_values"][0][0].shape[0] == 1


def test_jax_compiles_nothing_for_a_new_wrapper_observation_or_time(tiny, build, caplog):
    def decide(seed, prompt, **options):
        policy = DreamAvoidWrapper(adapt(build("jax"), **options), method="consensus", candidates=3)
        with caplog.at_level("WARNING"), tiny.jax.log_compiles():
            caplog.clear()
            policy(tiny.aloha_observation(seed) | {"prompt": prompt})
        assert policy.decision.intervened
        return "Compiling" in caplog.text

    assert decide(0, "do something")
    assert not decide(1, "do something else", steps=7)


@both_frameworks
def test_the_number_of_steps_is_the_policys_own(tiny, build, framework):
    config, observation = tiny.config("pi05_aloha", dtype="float32"), tiny.aloha_observation()
    policy = tiny.policy(build(framework)._model, config, sample_kwargs={"num_steps": 3})
    assert_same(chunk(policy, observation), own_chunks(policy, observation))
    assert_same(chunk(adapt(build(framework), steps=3), observation), own_chunks(policy, observation))
    assert np.abs(chunk(policy, observation) - chunk(build(framework), observation)).max() > 0.01


@both_frameworks
def test_a_spec_loads_a_checkpoint_as_openpi_does_or_unrounded(tiny, build, saved, framework):
    spec, observation = f"openpi:pi05_aloha:{saved(framework)}?device=cpu", tiny.aloha_observation()
    stock = tiny.policy_config.create_trained_policy(tiny.config("pi05_aloha"), saved(framework), pytorch_device="cpu")
    assert_same(chunk(load_policy(spec), observation), own_chunks(stock, observation), TOLERANCES["bfloat16"])
    assert_same(chunk(load_policy(f"{spec}&dtype=float32"), observation), own_chunks(build(framework), observation))


@both_frameworks
def test_a_wrapped_episode_intervenes_and_repeats(tiny, framework, checkpoint, plug, roll):
    config = tiny.config("pi05_aloha", action_horizon=24)
    config = replace(config, data=replace(config.data, adapt_to_pi=False))
    small = np.full(14, 1e-3)  # Larger random actions drop the charger within one chunk.
    gentle = {"actions": tiny.normalize.NormStats(mean=0 * small, std=small, q01=-small, q99=small)}
    pi05 = tiny.policy(tiny.random_model(framework, config.model), config, stats=lambda r: tiny.statistics(r) | gentle)
    policy = DreamAvoidWrapper(pi05, checkpoint, trigger="always")
    actions, decisions, _ = roll(policy, plug, seed=0)
    assert policy.proposer_name == "sde"
    assert len(actions) == plug.spec.max_episode_steps
    assert all(decision["intervened"] and not decision["fallback"] for decision in decisions)
    np.testing.assert_array_equal(roll(policy, plug, seed=0, steps=30)[0], actions[:30])


def test_the_examples_in_the_docs_run(saved, tmp_path, monkeypatch):
    (tmp_path / "checkpoints").symlink_to(saved("torch").parent)
    monkeypatch.chdir(tmp_path)
    scope = {}
    exec("".join(manual.examples("docs/policies.md", "openpi")), scope)
    assert scope["policy"].decision.intervened
    assert scope["policy"].replan == 10


def as_aloha(seen):
    names = {"cam_high": "front", "cam_left_wrist": "left_wrist", "cam_right_wrist": "right_wrist"}
    return seen | {"images": {own: seen["images"][name].transpose(2, 0, 1) for own, name in names.items()}}


def test_an_environments_observation_reaches_alohas_keys_and_layout(build, plug):
    seen = plug.reset(seed=0)[0]
    own = as_aloha(seen)
    channels_last = own | {"images": {name: image.transpose(1, 2, 0) for name, image in own["images"].items()}}
    tensors = {f"observation.images.{name}": torch.tensor(image) / 255 for name, image in own["images"].items()}
    tensors |= {"observation.state": torch.tensor(seen["state"]), "task": seen["prompt"]}
    for observation in (
        seen,
        channels_last,
        tensors,
        own | {"images": seen["images"] | {"front": own["images"]["cam_high"]}},
    ):
        assert_same(chunk(build(), observation), own_chunks(build(), own))
    assert DreamAvoidWrapper(build(), method="base").replan == 25


def test_the_policys_own_format_goes_in_unchanged_and_stays_unchanged(tiny, build):
    observation = tiny.aloha_observation()
    # openpi truncates float images where the mapping would round them, and ignores cam_low.
    image = np.full((3, 48, 48), 0.503)
    observation["images"] = {"cam_high": image, "cam_low": image}
    assert_same(chunk(build(), observation), own_chunks(build(), observation))
    assert observation["images"]["cam_high"] is image


@pytest.mark.parametrize("robot", ["libero", "droid"])
def test_one_armed_robots_are_mapped(tiny, build, robot):
    policy, rng = build(name=f"pi05_{robot}", horizon=10), np.random.default_rng(0)
    scene, wrist, state = tiny.picture(rng), tiny.picture(rng), rng.uniform(-0.5, 0.5, 8).astype(np.float32)
    seen = {"pixels": {"agentview": scene, "eye_in_hand": wrist}, "state": state, "task": "do something"}
    own, keys = {"image": scene, "wrist_image": wrist, "state": state}, None
    if robot == "droid":
        own = {"exterior_image_1_left": scene, "wrist_image_left": wrist}
        own |= {"joint_position": state[:7], "gripper_position": state[7]}
        keys = {"joint_position": "state[:7]", "gripper_position": "state[7:]"}
    own = {f"observation/{key}": value for key, value in own.items()} | {"prompt": "do something"}
    assert_same(chunk(adapt(policy, keys=keys), seen), own_chunks(policy, own))
    assert_same(chunk(policy, own), own_chunks(policy, own))
    short = "observation/state" if robot == "libero" else "observation/joint_position"
    with pytest.raises(DreamAvoidError, match="would get 5 numbers"):
        chunk(policy, own | {short: state[:5]})


def test_the_prompt_is_the_option_then_the_observations_then_the_default(tiny, build):
    told = tiny.aloha_observation()
    untold, default = {key: told[key] for key in ("images", "state")}, build(prompt="Plug the charger")
    assert_same(chunk(default, untold), own_chunks(default, untold))
    assert_same(chunk(default, untold | {"task": told["prompt"]}), own_chunks(default, told))
    assert_same(chunk(adapt(build(), instruction="Plug the charger"), told), own_chunks(default, untold))
    with pytest.raises(DreamAvoidError, match="instruction="):
        chunk(build(), untold)


def test_transforms_of_ones_own_take_their_format_or_the_keys(tiny, build, plug):
    def read(data):
        return tiny.configs.aloha_policy.AlohaInputs()(data | {"images": data["views"], "state": data["arm.joints"]})

    policy, seen = build(first=read), plug.reset(seed=0)[0]
    own = {"views": as_aloha(seen)["images"], "arm.joints": seen["state"], "prompt": seen["prompt"]}
    keys = {f"views.{name}": source for name, source in zip(own["views"], seen["images"], strict=True)}
    assert_same(chunk(policy, own), own_chunks(policy, own))
    assert_same(chunk(adapt(policy, keys=keys | {"arm.joints": "state"}, layout="chw"), seen), own_chunks(policy, own))
    with pytest.raises(DreamAvoidError, match=r"(?s)KeyError\('views'\).*images\.front.*keys="):
        chunk(policy, seen)


@pytest.mark.parametrize(("kept", "lost"), [(None, "state"), ("state", "actions"), ("actions", "state")])
def test_missing_statistics_are_refused(tiny, build, kept, lost):
    with pytest.raises(DreamAvoidError, match=f"no normalisation statistics for '{lost}'"):
        as_policy(build(stats=lambda robot: kept and {kept: tiny.statistics(robot)[kept]}))


def test_what_would_run_differently_is_named_and_can_be_a_black_box(tiny, build, tmp_path):
    config, model = tiny.config("pi05_aloha"), build()._model
    fast = tiny.nnx.eval_shape(tiny.configs.pi0_fast.Pi0FASTConfig().create, tiny.jax.random.key(0))
    guided = type("Guided", (tiny.PI0Pytorch,), {"denoise_step": lambda *arguments: None})(config.model)
    recorder = sys.modules[tiny.Policy.__module__].PolicyRecorder(build(), tmp_path)
    for policy, cause in [
        (tiny.policy(fast, config), "Pi0FAST is not supported"),
        (tiny.policy(guided, config), "Guided is not supported"),
        (tiny.policy(model, config, sample_kwargs={"noise": 0}), r"\['noise'\]"),
        (recorder, "PolicyRecorder is not openpi's Policy"),
        (model, "PI0Pytorch is not openpi's Policy"),
    ]:
        with pytest.raises(DreamAvoidError, match=cause):
            as_policy(policy)
    black_box = DreamAvoidWrapper(build().infer, method="consensus", proposer="sde", candidates=2)
    assert (black_box(tiny.aloha_observation()).shape, black_box.proposer_name) == ((14,), "ode")


def test_a_changed_api_is_named(tiny, build, monkeypatch):
    monkeypatch.setattr(tiny.PI0Pytorch, "embed_suffix", lambda self, noisy_actions, timestep: None)
    with pytest.raises(DreamAvoidError, match=r"version of openpi is not supported.*embed_suffix.*15a9616"):
        as_policy(build())


def test_unpatched_transformers_are_named(saved, monkeypatch):
    spec = f"openpi:pi05_aloha:{saved('torch')}"
    monkeypatch.setitem(sys.modules, "transformers.models.siglip.check", None)
    with pytest.raises(DreamAvoidError, match="patched transformers"):
        load_policy(spec)


@pytest.mark.parametrize(
    ("target", "cause"),
    [
        ("pi05_aloha", "CONFIG:DIR"),
        ("pi05_alhoa:{torch}", "Did you mean 'pi05_aloha'"),
        ("pi0_fast_droid:{torch}", "π0-FAST"),
        ("pi05_aloha:{torch}/nowhere", "not found"),
        ("pi05_aloha:{torch}/assets", "holds neither"),
        ("pi05_droid:{torch}", "Norm stats file not found"),
        ("pi0_aloha:{torch}", "Missing key"),
        ("pi0_aloha:{jax}", "cannot load .* as pi0_aloha"),
        ("pi05_aloha:{torch}?dtype=float16", "bfloat16 or float32"),
        ("pi05_aloha:{torch}?device=abacus", "abacus"),
        ("pi05_aloha:{jax}?device=abacus", "JAX_PLATFORMS"),
        ("pi05_aloha:{torch}?replan=51", "horizon of 50"),
        ("pi05_aloha:{torch}?steps=0", "at least 1"),
        ("pi05_aloha:{torch}?keys.cam_top=front", "cam_high"),
    ],
)
def test_a_bad_spec_is_explained(saved, target, cause):
    with pytest.raises(DreamAvoidError, match=cause):
        load_policy("openpi:" + target.format(torch=saved("torch"), jax=saved("jax")))
