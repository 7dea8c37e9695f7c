"""The flags of every command that plays episodes: where they run, and when one counts as hung."""

from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from dreamavoid_gym.evaluation.workers import Workers


@dataclass(kw_only=True)
class WorkerFlags:
    workers: int | None = None
    """Processes that play episodes. By default one per core for the small policy, and one for any other."""
    ray: str | None = None
    """Put the workers on this Ray cluster: HOST:PORT or auto. A policy other than small gets one per GPU."""
    hang_seconds: float = 900
    """An episode is an error once a step or a decision takes this long. Resets and loading get longer."""

    @cached_property
    def pool(self) -> "Workers":
        from dreamavoid_gym.evaluation.workers import Workers

        return Workers(self.workers, self.ray, self.hang_seconds)
