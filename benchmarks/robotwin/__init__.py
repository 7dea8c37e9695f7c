"""RoboTwin 2.0 as a Gymnasium environment. Importing this registers it; RoboTwin itself loads at the first reset."""

import gymnasium as gym

ENV_ID = "benchmarks.robotwin:DreamAvoid/RoboTwin-v0"

# The passive checker would refuse a first step taken with the cameras off.
gym.register("DreamAvoid/RoboTwin-v0", entry_point="benchmarks.robotwin.env:RoboTwinEnv", disable_env_checker=True)
