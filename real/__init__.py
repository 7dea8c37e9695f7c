"""The paper's rig, one or two AgileX PiperX arms and their cameras, as a Gymnasium environment. See docs/real.md."""

import gymnasium as gym

from real.config_file import load_config
from real.env import PiperXEnv
from real.errors import Hold
from real.wrapper import RealTimeWrapper

__all__ = ["EMULATED", "HARDWARE", "Hold", "PiperXEnv", "RealTimeWrapper", "load_config"]

HARDWARE, EMULATED = "DreamAvoid/PiperX-v0", "DreamAvoid/EmulatedPiperX-v0"

gym.register(HARDWARE, "real.env:PiperXEnv", disable_env_checker=True, nondeterministic=True)
gym.register(EMULATED, "real.emulator.env:EmulatedEnv", disable_env_checker=True, nondeterministic=True)
