"""Push-T in which a policy of a few gradient steps succeeds now and then, and episodes are short."""

import gymnasium as gym

from examples.pusht.env import PushT


def lenient():
    env = PushT()
    env.success_threshold = 0.2
    return env


gym.register("Lenient-v0", lenient, max_episode_steps=40)
