"""SimplerEnv as a Gymnasium environment. Importing this registers it; the simulator loads when one is made."""

import gymnasium as gym

ENV_ID = "benchmarks.simplerenv:DreamAvoid/SimplerEnv-v0"

# The passive checker would refuse a first step taken with the camera off.
gym.register("DreamAvoid/SimplerEnv-v0", entry_point="benchmarks.simplerenv.env:SimplerEnv", disable_env_checker=True)
