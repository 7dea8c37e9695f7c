"""`dreamavoid collect`."""

from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

import tyro

from dreamavoid_gym.cli.worker_flags import WorkerFlags
from dreamavoid_gym.learning.order import Order


@dataclass(kw_only=True)
class Collect(WorkerFlags):
    """Record demonstrations and rollouts from an environment into a folder."""

    env: str
    """A Gymnasium id, or MODULE:ID if a module of yours registers it."""
    policy: str = "small"
    """Any policy that `eval` takes."""
    checkpoint: Path | None = None
    """Needed by a learned --method. With one, explorations stray only in critical windows."""
    out: Path
    """Gets the episodes. Running again with the same one resumes, or adds more."""
    order: tyro.conf.OmitArgPrefixes[Order]

    def run(self) -> None:
        from dreamavoid_gym.evaluation.setup import Setup, Task
        from dreamavoid_gym.learning.collect import collect

        with closing(self.pool):
            setup = Setup(Task(self.env, self.env), self.policy, self.checkpoint)
            print(collect(setup, self.order, self.out, self.pool))
