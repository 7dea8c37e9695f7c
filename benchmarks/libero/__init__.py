"""LIBERO as a Gymnasium environment. Importing this registers it; LIBERO itself loads when one is made."""

import gymnasium as gym

ENV_ID = "benchmarks.libero:DreamAvoid/Libero-v0"

# The passive checker would refuse a first step taken with the cameras off.
gym.register("DreamAvoid/Libero-v0", entry_point="benchmarks.libero.env:LiberoEnv", disable_env_checker=True)
