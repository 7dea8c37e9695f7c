"""`dreamavoid train`."""

from contextlib import closing
from dataclasses import dataclass, field
from pathlib import Path

import tyro

from dreamavoid_gym.cli.worker_flags import WorkerFlags
from dreamavoid_gym.learning.recipe import Recipe


@dataclass(kw_only=True)
class Train(WorkerFlags):
    """Learn a trigger and evaluators for a policy in an environment."""

    env: str
    """A Gymnasium id, or MODULE:ID if a module of yours registers it."""
    policy: str = "small"
    """small, which is trained too, or any policy that `eval` takes."""
    out: Path
    """Gets the episodes and checkpoint/. Running again with the same one resumes."""
    seed: int = 0
    """The training seed, from 0 to 199. Its episodes never meet a test seed."""
    policy_from: Path | None = None
    """A checkpoint whose small policy is kept as it is, so that only what wraps it is learned."""
    recipe: tyro.conf.OmitArgPrefixes[Recipe] = field(default_factory=Recipe)

    def run(self) -> None:
        from dreamavoid_gym.evaluation.setup import Task
        from dreamavoid_gym.learning.pipeline import train

        with closing(self.pool):
            task = Task(self.env, self.env)
            print(train(task, self.policy, self.out, self.recipe, self.seed, self.pool, self.policy_from))
