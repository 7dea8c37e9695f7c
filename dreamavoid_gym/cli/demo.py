"""`dreamavoid demo`."""

import time
from dataclasses import dataclass
from pathlib import Path

from dreamavoid_gym.cli.flags import RunFlags
from dreamavoid_gym.envs import BUILTIN_TASKS


@dataclass(kw_only=True)
class Demo:
    """Compare all nine methods on the plug task with the shipped weights, and film a failure avoided."""

    episodes: int = 100
    """Episodes for each method."""
    seed: int = 0
    """The first test seed."""
    workers: int | None = None
    """Processes; by default one per core."""
    out: Path | None = None
    """The run folder; by default a new one under runs/."""

    def run(self) -> None:
        from dreamavoid_gym.checkpoint import shipped_checkpoint
        from dreamavoid_gym.evaluation.setup import Setup, Task
        from dreamavoid_gym.reporting.avoided import film_avoided_failure

        env_id, out = BUILTIN_TASKS["charger"], self.out or Path("runs", time.strftime("demo-%Y%m%d-%H%M%S"))
        setup = Setup(Task("charger", env_id), "small", shipped_checkpoint(env_id))
        flags = RunFlags(episodes=self.episodes, methods="all", seed=self.seed, workers=self.workers, out=out)
        flags.run_and_report([setup], out)
        video = out / "failure-avoided.mp4"
        print(f"Video: {video} (seed {film_avoided_failure(out, setup, self.seed, video)})")
