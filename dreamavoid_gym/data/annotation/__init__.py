"""Labels for recordings: outcome, each stage's onset and contact, and progress."""

from dreamavoid_gym.data.annotation.gathering import labels_for
from dreamavoid_gym.data.annotation.labels import Labels

__all__ = ["Labels", "labels_for"]
