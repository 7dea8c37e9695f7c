"""The built-in PiperX tasks. Importing this registers them; MuJoCo loads when one is made."""

import gymnasium as gym

BUILTIN_TASKS = {"charger": "DreamAvoid/ChargerPlugging-v0"}

gym.register(BUILTIN_TASKS["charger"], "dreamavoid_gym.envs.charger_plugging:ChargerPlugging", max_episode_steps=240)
