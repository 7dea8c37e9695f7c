"""gym-pusht's Push-T, with its physics, time limit and success rule. Only the observation differs."""

import gymnasium as gym
import numpy as np
from gym_pusht.envs import PushTEnv


class PushT(PushTEnv):
    """Shows the picture and the state together, which none of gym-pusht's own observation types does."""

    metadata = PushTEnv.metadata | {"simulated": True}  # Optional: reports may then replay episodes for videos.
    cameras_on = True  # Optional, with `observe`: drawing takes most of a step, and few frames are read.

    def __init__(self, render_mode: str = "rgb_array") -> None:
        super().__init__(obs_type="pixels", render_mode=render_mode)
        pixels, state = gym.spaces.Box(0, 255, (96, 96, 3), np.uint8), gym.spaces.Box(-np.inf, np.inf, (7,))
        self.observation_space = gym.spaces.Dict(pixels=pixels, state=state)

    def state(self) -> np.ndarray:
        pusher, block = self.agent, self.block
        return np.array([*pusher.position, *pusher.velocity, *block.position, block.angle % (2 * np.pi)], np.float32)

    def observe(self) -> dict[str, np.ndarray]:
        return {"pixels": super().get_obs(), "state": self.state()}

    def get_obs(self) -> dict[str, np.ndarray]:
        return self.observe() if self.cameras_on else {"state": self.state()}


gym.register("PushT-v0", f"{__name__}:PushT", max_episode_steps=300)
