"""A user's own environment and policies: plain Gymnasium, with none of the optional simulator parts."""

import os

import gymnasium as gym
import numpy as np
import torch
from gymnasium import spaces

LANDING = "toys:Landing-v0"
STROLL = "toys:Stroll-v0"
HORIZON = 5


class Landing(gym.Env):
    """A dot sinks for 20 steps and must be over the pad when it lands. Only the image shows the pad."""

    metadata = {"render_modes": [], "render_fps": 5}  # noqa: RUF012

    def __init__(self, size=32):
        self.size = size
        self.action_space = spaces.Box(-1, 1, (2,))
        image = spaces.Box(0, 255, (size, size, 3), np.uint8)
        self.observation_space = spaces.Dict(pixels=spaces.Dict(top=image), agent_pos=spaces.Box(-9, 9, (2,)))

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.episode_seed, self.pad, self.dot = seed, self.np_random.uniform(-0.5, 0.5), np.array([0.0, 1.0])
        return self._observation(), {}

    def step(self, action):
        if str(self.episode_seed) in os.environ.get("LANDING_CRASHES", "").split():
            raise RuntimeError("the simulator fell over")
        self.dot += (0.1 * action[0], -0.05)
        landed = bool(self.dot[1] < 0.01)
        success = landed and bool(abs(self.dot[0] - self.pad) < 0.1)
        return self._observation(), float(success), landed, False, {"is_success": success}

    def _observation(self):
        image = np.zeros((self.size, self.size, 3), np.uint8)
        columns = np.linspace(-1, 1, self.size)
        image[..., 0] = 255 * np.exp(-(((columns - self.pad) / 0.1) ** 2))
        image[..., 1] = 255 * np.exp(-(((columns - self.dot[0]) / 0.1) ** 2))
        image[..., 2] = 255 * np.clip(self.dot[1], 0, 1)
        return {"pixels": {"top": image}, "agent_pos": self.dot.astype(np.float32)}


class Patchy(Landing):
    """It tells its geometry, except at one height."""

    def step(self, action):
        *rest, info = super().step(action)
        hidden = 0.22 < self.dot[1] < 0.28
        return *rest, info | {"geometry": np.full(2, np.nan) if hidden else self.dot - (self.pad, 0)}


class Stroll(Landing):
    """The dot has to get far enough to the right in time. Nothing is ever lost for good, and its height never moves."""

    def step(self, action):
        self.dot[0] += 0.1 * action[0]
        success = bool(self.dot[0] > 0.8)
        return self._observation(), float(success), success, False, {"is_success": success}


gym.register("Stroll-v0", Stroll, max_episode_steps=25)
gym.register("Landing-v0", Landing)
gym.register("Patchy-v0", Patchy)


def shaky_pilot(observation):
    """Steers for the pad with an error drawn from numpy's global generator."""
    brightness = observation["pixels"]["top"][0, :, 0].astype(float)
    pad = brightness @ np.linspace(-1, 1, len(brightness)) / brightness.sum()
    speed = (pad + np.random.normal(0, 0.15) - observation["agent_pos"][0]) / (0.1 * HORIZON)
    return np.tile([np.clip(speed, -1, 1), 0.0], (HORIZON, 1))


def drunken_walker(observation):
    return np.tile([np.random.uniform(-0.6, 1), 0.0], (HORIZON, 1))


def make_pilot(*, speed="0"):
    return lambda observation: np.full((HORIZON, 2), float(speed))


def toward_pad(situation, candidates):
    brightness = situation.raw["pixels"]["top"][0, :, 0]
    pad = np.linspace(-1, 1, len(brightness))[brightness.argmax()]
    return -abs(situation.observation.state[0] + 0.1 * candidates[:, :, 0].sum(axis=1) - pad)


aimed = {"trigger": "always", "selector": toward_pad}


def still_pilot(observation):
    return np.zeros((HORIZON, 2))


def reckless_arm(observation):
    """Drives the plug task's right arm into the table within its first chunk."""
    from dreamavoid_gym.envs import piperx

    poses = np.tile(piperx.to_tool_space(observation["state"].astype(float)), (24, 1))
    poses[:, 9] -= np.linspace(0, np.random.uniform(0.2, 0.25), 24)
    return piperx.to_joint_space(poses)


def broken_pilot(observation):
    return np.full((HORIZON, 2), np.nan)


class Flow(torch.nn.Module):
    """A velocity network with random weights that notes the size of each batch."""

    def __init__(self):
        super().__init__()
        with torch.random.fork_rng():
            torch.manual_seed(0)
            self.layer = torch.nn.Linear(5, 2)
        self.batches, self.encodings = [], 0

    def encode(self, observation):
        self.encodings += 1
        return {"state": torch.tensor(observation["agent_pos"])[None]}

    def forward(self, x, t, context):
        self.batches.append(len(x))
        extra = torch.cat([context["state"], t[:, None]], dim=1)[:, None].expand(-1, HORIZON, -1)
        return self.layer(torch.cat([x, extra], dim=2)).tanh()
