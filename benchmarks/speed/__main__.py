"""`python -m benchmarks.speed NAME`."""

import json
from dataclasses import dataclass
from typing import Literal

import tyro

from dreamavoid_gym.cli.main import run_command


@dataclass
class Speed:
    """Time one thing against its alternative, on the plug task with the shipped weights and one thread."""

    name: tyro.conf.Positional[Literal["runner", "candidates", "decision"]]
    json: tyro.conf.FlagCreatePairsOff[bool] = False
    """Print JSON."""

    def run(self) -> None:
        from benchmarks.speed import plug

        figures = plug.measure(self.name)
        print(json.dumps(figures) if self.json else "\n".join(f"{key}: {value:.3g}" for key, value in figures.items()))


if __name__ == "__main__":
    run_command(Speed, prog="python -m benchmarks.speed")
