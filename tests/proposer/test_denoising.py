import diffusers
import numpy as np
import pytest
import torch
import toys

from dreamavoid_gym import DiffusersPolicy, DreamAvoidError, DreamAvoidWrapper
from dreamavoid_gym.randomness import NoiseStream

SCHEDULERS = {
    "DDPMScheduler": "sde",
    "DDIMScheduler": "sde",
    "DPMSolverMultistepScheduler": "ode",
    "EulerDiscreteScheduler": "ode",
}
SEEN = {"agent_pos": np.array([0.3, 1.0], np.float32)}
SHAPE = (toys.HORIZON, 2)


def build(name, network=None):
    network = network or toys.Flow()
    scheduler = getattr(diffusers, name)(num_train_timesteps=50)
    model = lambda x, t, context: network(x, t / 50, context)  # noqa: E731
    return DiffusersPolicy(model, scheduler, encode=network.encode, noise_shape=SHAPE, steps=10), model, network


def library_loop(name, model, network, start=None):
    scheduler = getattr(diffusers, name)(num_train_timesteps=50)
    scheduler.set_timesteps(10)
    x = (torch.randn(1, *SHAPE) if start is None else start) * scheduler.init_noise_sigma
    for t in scheduler.timesteps:
        x = scheduler.step(model(scheduler.scale_model_input(x, t), t[None], network.encode(SEEN)), t, x).prev_sample
    return x[0].detach().numpy()


@pytest.mark.parametrize("name", SCHEDULERS)
def test_base_is_the_schedulers_own_loop_even_after_an_intervention(name):
    policy, model, network = build(name)
    torch.manual_seed(4)
    expected = [library_loop(name, model, network) for _ in range(3)]
    wrapped = DreamAvoidWrapper(policy, method="random", trigger=lambda situation: situation.step > 0)
    wrapped.reset(seed=4)
    network.batches.clear()
    network.encodings = 0
    first, chosen, third = (wrapped.infer(SEEN)["actions"] for _ in range(3))
    np.testing.assert_allclose([first, third], expected[::2], atol=1e-5)
    assert np.abs(chosen - expected[1]).max() > 1e-3 and wrapped.proposer_name == SCHEDULERS[name]
    assert network.encodings == 3 and network.batches == [1] * 10 + [9] * 10 + [1] * 10


@torch.no_grad()
def test_ddims_noise_level_is_eta():
    policy, model, network = build("DDIMScheduler")
    expected = [library_loop("DDIMScheduler", model, network, x[None]) for x in NoiseStream(1).normal(8, *SHAPE)]
    still, noisy = (policy.prior(SEEN, NoiseStream(0)).draw(8, NoiseStream(1), "sde", eta, False) for eta in (0, 0.5))
    np.testing.assert_allclose(still, expected, atol=1e-5)
    assert np.abs(noisy - still).max() > 0.01
    led = policy.prior(SEEN, NoiseStream(0)).draw(3, NoiseStream(1), "sde", 0.5, True)
    np.testing.assert_allclose(led[0], policy.prior(SEEN, NoiseStream(0)).base, atol=1e-5)


def test_a_wrapped_episode_runs_in_the_plug_task(plug, checkpoint, roll):
    network = torch.nn.Linear(14, 14)
    policy = DiffusersPolicy(
        lambda x, t, state: network(x),
        diffusers.DDIMScheduler(num_train_timesteps=5),
        encode=lambda seen: torch.tensor(seen["state"])[None],
        decode=lambda x, state: state[:, None] + 1e-4 * x,
        noise_shape=(24, 14),
    )
    _, decisions, info = roll(DreamAvoidWrapper(policy, checkpoint, trigger="always"), plug, 0)
    assert len(decisions) > 1 and all(decision["intervened"] for decision in decisions) and "is_success" in info


def test_a_flow_matching_scheduler_is_sent_to_the_flow_adapter():
    with pytest.raises(DreamAvoidError, match="TorchFlowPolicy"):
        DiffusersPolicy(toys.Flow(), diffusers.FlowMatchEulerDiscreteScheduler(), encode=dict, noise_shape=SHAPE)
