"""`dreamavoid train`."""

from contextlib import closing
from dataclasses import dataclass, field
from pathlib import Path

import tyro

from dreamavoid_gym.cli.worker_flags import WorkerFlags
from dreamavoid_gym.errors import DreamAvoidError
from dreamavoid_gym.learning.offline.options import Recordings, changed, refuse_flags
from dreamavoid_gym.learning.recipe import Recipe

_FOR_PLAYING = ("policy", "policy_from", "workers", "ray", "hang_seconds")


@dataclass(kw_only=True)
class Train(WorkerFlags):
    """Learn a trigger and evaluators for a policy in an environment (--env), or from recordings (--data)."""

    env: str | None = None
    """A Gymnasium id, or MODULE:ID if a module of yours registers it. Options follow as ?NAME=VALUE&NAME=VALUE."""
    policy: str = "small"
    """small, which is trained too, or any policy that `eval` takes."""
    out: Path
    """Gets checkpoint/, and the episodes or the features. Running again with the same one resumes."""
    seed: int = 0
    """The training seed, from 0 to 199. Its episodes never meet a test seed."""
    policy_from: Path | None = None
    """A checkpoint whose small policy is kept as it is, so that only what wraps it is learned."""
    recordings: tyro.conf.OmitArgPrefixes[Recordings] = field(default_factory=Recordings)
    recipe: tyro.conf.OmitArgPrefixes[Recipe] = field(default_factory=Recipe)

    def run(self) -> None:
        if bool(self.env) == bool(self.recordings.data):
            raise DreamAvoidError("Give either --env, to learn in an environment, or --data, to learn from recordings.")
        if checkpoint := self._in_environment(self.env) if self.env else self._from_recordings():
            print(checkpoint)

    def _from_recordings(self) -> Path | None:
        from dreamavoid_gym.learning.offline_pipeline import train_from_recordings

        refuse_flags([name for name in changed(self) if name in _FOR_PLAYING], "--env")
        return train_from_recordings(self.recordings, self.out, self.recipe, self.seed)

    def _in_environment(self, env: str) -> Path:
        from dreamavoid_gym.evaluation.setup import Task
        from dreamavoid_gym.learning.pipeline import train

        refuse_flags(changed(self.recordings), "--data")
        with closing(self.pool):
            return train(Task(env, env), self.policy, self.out, self.recipe, self.seed, self.pool, self.policy_from)
