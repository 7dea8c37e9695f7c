"""`python -m benchmarks.builtin.curve`: the gain against the number of rollouts."""

from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import tyro

from dreamavoid_gym.cli.main import run_command
from dreamavoid_gym.cli.worker_flags import WorkerFlags
from dreamavoid_gym.errors import DreamAvoidError
from dreamavoid_gym.seeds import evaluation_seeds

POOLED = "all"


@dataclass(kw_only=True)
class Curve(WorkerFlags):
    """Test the checkpoint of each round of boundary learning, and plot the share of failures that it removes."""

    folder: tyro.conf.Positional[Path]
    """The --out of a benchmark that trained its checkpoints. It gets curve.svg, and the episodes under curve/."""
    episodes: int = 500
    """Episodes for each task and round."""
    seed: int = 0
    """The first test seed."""

    def run(self) -> None:
        with closing(self.pool):
            curve = self._measure()
        plot(curve, self.folder / "curve.svg")
        for total, point in curve.items():
            print(f"{total:>6} rollouts: " + ", ".join(f"{name} {share:.1%}" for name, share in point.items()))

    def _measure(self) -> dict[int, dict[str, float]]:
        """Return the share of failures removed, by rollouts and task."""
        from dreamavoid_gym.checkpoint import Checkpoint
        from dreamavoid_gym.evaluation.runner import evaluate
        from dreamavoid_gym.evaluation.setup import Setup, Task
        from dreamavoid_gym.reporting.summary import summarise_results

        trainings = sorted(path.parent for path in self.folder.glob("training/*/checkpoint"))
        rounds = {tuple(sorted(int(each.name) for each in one.glob("rounds/[0-9]*"))) for one in trainings}
        if len(rounds) != 1 or not any(rounds):
            raise DreamAvoidError(f"{self.folder}/training must hold finished trainings that have the same rounds.")
        [totals], seeds, curve = rounds, evaluation_seeds(self.seed, self.episodes), {}

        def play(method: str, folder: str, name: str) -> list[Any]:
            names = {one: Checkpoint.load(one / folder).trained_for for one in trainings}
            setups = [
                Setup(Task(one.name, named["env"], named["options"]), named["policy"], one / folder)
                for one, named in names.items()
            ]
            return evaluate(setups, [method], seeds, self.folder / "curve" / f"seed-{self.seed}" / name, self.pool)

        base = play("base", "checkpoint", "base")
        for total in totals:
            ours = play("dreamavoid", "checkpoint" if total == totals[-1] else f"rounds/{total}", str(total))
            summary = summarise_results(base + ours)
            parts = {task["task"]: task for task in summary["tasks"]} | {POOLED: summary}
            curve[total] = {name: part["comparisons"][0]["failures_removed"] or 0.0 for name, part in parts.items()}
        return curve


def plot(curve: dict[int, dict[str, float]], path: Path) -> None:
    from matplotlib.figure import Figure

    figure = Figure((5.6, 3.4), layout="constrained")
    axes = figure.subplots()
    for name in next(iter(curve.values())):
        style: dict[str, Any] = {"color": "black", "lw": 2.5} if name == POOLED else {"lw": 1, "ms": 4}
        axes.plot(list(curve), [100 * point[name] for point in curve.values()], "o-", label=name, **style)
    axes.set(xscale="log", xlabel="rollouts for each task", ylabel="failures removed (%)")
    axes.set_xticks(list(curve), [f"{total:,}" for total in curve])
    axes.minorticks_off()
    axes.grid(axis="y", color="#e6e7ee")
    axes.spines[["top", "right"]].set_visible(False)
    axes.legend(frameon=False)
    figure.savefig(path, metadata={"Date": None, "Creator": None})


if __name__ == "__main__":
    run_command(Curve, prog="python -m benchmarks.builtin.curve")
