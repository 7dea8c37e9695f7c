"""Writing any dataset in LeRobot's format, without LeRobot."""

from dreamavoid_gym.data.export.writer import export_lerobot

__all__ = ["export_lerobot"]
