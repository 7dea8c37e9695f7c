"""Record the scripted pusher, and fit the flow policy to it."""

from pathlib import Path

import gymnasium as gym
import numpy as np
import torch
import tyro
from safetensors.torch import save_file
from torch import Tensor
from tqdm import trange

from .model import HORIZON, Velocity, features, to_chunk
from .pusher import script

FIRST_SEED = 1_000_000  # Far from the test seeds, which start at 0.


def record(episodes: int) -> tuple[Tensor, Tensor]:
    """Return each state's features and the chunk that followed. Slips of the hand make the script show recoveries."""
    env, rng = gym.make(f"{__package__}.env:PushT-v0", disable_env_checker=True), np.random.default_rng(0)
    env.set_wrapper_attr("cameras_on", False)
    inputs, chunks = [], []
    for episode in trange(episodes, desc="Recording"):
        observation, _ = env.reset(seed=FIRST_SEED + episode)
        states, actions, done = [], [], False
        while not done:
            states.append(observation["state"])
            actions.append(script(states[-1]))
            observation, _, terminated, truncated, _ = env.step(actions[-1] + rng.normal(0, 2, 2))
            done = terminated or truncated
        actions += actions[-1:] * HORIZON
        inputs += [features(state) for state in states]
        chunks += [to_chunk(np.array(actions[t : t + HORIZON]), state) for t, state in enumerate(states)]
    return torch.tensor(np.array(inputs)), torch.tensor(np.array(chunks), dtype=torch.float32)


def main(out: Path = Path("runs/pusht/flow.safetensors"), episodes: int = 600, steps: int = 15_000) -> None:
    """Record the scripted pusher, and fit the flow policy to it."""
    inputs, chunks = record(episodes)
    torch.manual_seed(0)
    model = Velocity()
    optimizer = torch.optim.AdamW(model.parameters(), fused=True)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimizer, 3e-3, total_steps=steps)
    for _ in trange(steps, desc="Imitating"):
        rows = torch.randint(len(chunks), (256,))
        chunk, noise, t = chunks[rows], torch.randn(256, HORIZON, 2), torch.rand(256)
        loss = (model(noise.lerp(chunk, t[:, None, None]), t, inputs[rows]) - (chunk - noise)).square().mean()
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
        schedule.step()
    out.parent.mkdir(parents=True, exist_ok=True)
    save_file(model.state_dict(), out)


if __name__ == "__main__":
    tyro.cli(main)
