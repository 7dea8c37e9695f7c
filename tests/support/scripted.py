"""Ways to play a built-in task to its end."""

import numpy as np


def finish(env, next_action):
    while True:
        _, reward, terminated, truncated, info = env.step(next_action())
        if terminated or truncated:
            return reward, terminated, info


def aiming_off(env, offset):
    """Return an insertion task's demonstrator, with a steady aim that is `offset` off in world x and y."""
    script = env.unwrapped.demonstrator(0)
    remaining = script._remaining_motion
    script._hand._aim_error = np.zeros(4)
    script._remaining_motion = lambda: remaining() + np.array([*offset, 0, 0])
    return script
