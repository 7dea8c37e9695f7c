"""`dreamavoid eval`."""

from dataclasses import dataclass

from dreamavoid_gym.cli.flags import RunFlags
from dreamavoid_gym.envs import BUILTIN_TASKS


@dataclass(kw_only=True)
class Eval(RunFlags):
    """Compare methods on one environment, with paired seeds."""

    env: str
    """A Gymnasium id, or MODULE:ID if a module of yours registers it. Options follow as ?NAME=VALUE&NAME=VALUE."""

    def run(self) -> None:
        from dreamavoid_gym.checkpoint import shipped_checkpoint
        from dreamavoid_gym.evaluation.setup import Setup, Task
        from dreamavoid_gym.policies.loading import SMALL

        is_shipped = self.policy == SMALL and self.env in BUILTIN_TASKS.values()
        checkpoint = self.checkpoint or (shipped_checkpoint(self.env) if is_shipped else None)
        setup = Setup(Task(self.env, self.env), self.policy, checkpoint)
        self.run_and_report([setup], self.default_home(self.env))
