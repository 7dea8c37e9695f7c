"""A user's model, selector or observations on the GPU give what they give on the CPU."""

import numpy as np
import pytest
import torch
import toys
from diffusers import DDIMScheduler

from dreamavoid_gym import DiffusersPolicy, DreamAvoidWrapper, TorchFlowPolicy

pytestmark = pytest.mark.cuda


def adapted(kind, device):
    model = toys.Flow().to(device)
    parts = {"encode": lambda seen: {"state": model.encode(seen)["state"].to(device)}, "noise_shape": (toys.HORIZON, 2)}
    if kind == "flow":
        return TorchFlowPolicy(model, noise_at=1, **parts)
    return DiffusersPolicy(model, DDIMScheduler(num_train_timesteps=10), **parts)


@pytest.mark.parametrize("kind", ["flow", "diffusion"])
def test_a_model_acts_as_it_does_on_the_cpu(kind, landing, roll):
    def on_gpu(situation, candidates):
        return torch.tensor(toys.toward_pad(situation, candidates), device="cuda")

    expected = roll(DreamAvoidWrapper(adapted(kind, "cpu"), **toys.aimed), landing, 3)[0]
    actions, decisions, _ = roll(
        DreamAvoidWrapper(adapted(kind, "cuda"), trigger="always", selector=on_gpu), landing, 3
    )
    assert all(one["intervened"] and not one["fallback"] for one in decisions)
    np.testing.assert_allclose(actions, expected, atol=1e-4)


def test_a_black_boxs_noise_follows_the_seed_and_spares_the_global_generator(landing, roll):
    def sample(observation):
        return torch.rand(toys.HORIZON, 2, device="cuda")

    before, policy = torch.cuda.get_rng_state(), DreamAvoidWrapper(sample, **toys.aimed)
    first, again, other = (roll(policy, landing, seed)[0] for seed in (1, 1, 2))
    assert np.array_equal(first, again) and not np.array_equal(first, other)
    assert len(np.unique(first[:, 1])) == len(first)
    assert torch.equal(torch.cuda.get_rng_state(), before)


def test_observations_may_be_tensors_on_the_gpu(small, checkpoint, plug):
    seen = plug.reset(seed=0)[0]
    images = {name: torch.tensor(image.copy(), device="cuda") for name, image in seen["images"].items()}
    policy, chunks = DreamAvoidWrapper(small, checkpoint, trigger="always"), []
    for observation in (seen, {"images": images, "state": torch.tensor(seen["state"], device="cuda")}):
        policy.reset(seed=0)
        chunks.append(policy.infer(observation)["actions"])
    np.testing.assert_array_equal(*chunks)
