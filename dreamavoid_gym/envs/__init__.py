"""The built-in PiperX tasks. Importing this registers them; MuJoCo loads when one is made."""

import gymnasium as gym

BUILTIN_TASKS = {"charger": "DreamAvoid/ChargerPlugging-v0"}

# The passive checker would refuse a first step taken with the cameras off.
gym.register(
    BUILTIN_TASKS["charger"],
    "dreamavoid_gym.envs.charger_plugging:ChargerPlugging",
    max_episode_steps=240,
    disable_env_checker=True,
)
