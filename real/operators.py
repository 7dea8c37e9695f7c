"""What the environment needs from the person at the rig. `Keyboard` is the usual way to ask."""

import sys
from abc import ABC, abstractmethod

from tqdm import tqdm


class Operator(ABC):
    @abstractmethod
    def allow_homing(self) -> None:
        """Return once the arms may be powered and moved home."""

    @abstractmethod
    def set_scene(self, seed: int | None) -> None:
        """Return once that scene is set up and the policy may start."""

    @abstractmethod
    def stop(self) -> str | None:
        """Say at once why the arms must stop, from the request until the next answer. The watchdog calls this."""

    @abstractmethod
    def verdict(self) -> bool | None:
        """Say at once whether the episode has been called a success or a failure."""

    @abstractmethod
    def judge(self) -> bool:
        """Wait to hear whether an episode that ran out of time succeeded."""

    @abstractmethod
    def blames_policy(self) -> bool:
        """Wait to hear whether a hold was the policy's failure, or the rig's and so no trial at all."""

    def tell(self, message: str) -> None:
        tqdm.write(message, sys.stderr)

    def close(self) -> None:  # noqa: B027 (Most have nothing to put away.)
        """Give back whatever was opened."""
