"""A selector of one's own, which needs no training."""

import numpy as np
import shapely

from dreamavoid_gym.situation import Situation

from .pusher import BLOCK, rotation


def least_ploughing(situation: Situation, candidates: np.ndarray) -> np.ndarray:
    """Prefer the chunk whose path cuts least through the block. The highest score runs."""
    state = situation.observation.state
    paths = shapely.linestrings((candidates - state[4:6]) @ rotation(state[6]))
    return -shapely.length(shapely.intersection(paths, BLOCK))


careful = {"trigger": "always", "selector": least_ploughing}
