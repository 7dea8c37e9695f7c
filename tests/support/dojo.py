"""A stand-in for DreamDojo's network, and recordings to export for it."""

import numpy as np
import recorded

from dreamavoid_gym.data.dataset import open_dataset
from dreamavoid_gym.dreams.dreamdojo.layout import SLOT, Layout

RANGE = [[-1.0] * 14, [1.0] * 14]


def layout(cameras=("top",), action_dim=2, stride=1):
    return Layout(list(cameras), action_dim, stride, "land", RANGE, RANGE)


def brighten(picture, actions):
    """Each frame is the picture, brighter by ten times its action's first number."""
    gains = np.append(0, 10 * actions[:, SLOT.start]).round().astype(int).astype(np.uint8)
    return picture + gains[:, None, None, None]


def dataset(folder, lengths=(31,)):
    cameras = ("cam_high", "cam_left", "cam_right")
    return open_dataset(recorded.aloha_folder(folder, lengths, cameras=cameras), fps=30)
