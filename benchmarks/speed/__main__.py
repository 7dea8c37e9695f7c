"""`python -m benchmarks.speed NAME`."""

import json
import pkgutil
import sys
from contextlib import redirect_stdout
from dataclasses import dataclass
from typing import Annotated

import tyro

from dreamavoid_gym.cli.main import run_command
from dreamavoid_gym.methods import check_name

MEASURES = {
    "startup": "startup:measure",
    "step": "step:measure",
    "samplers": "samplers:measure",
    "episode": "episode:measure",
    "runner": "plug:runner",
    "candidates": "plug:candidates",
    "decision": "plug:decision",
    "distilled": "distilled:measure",
    "intervention": "intervention:measure",
    "libero-loop": "libero_loop:measure",
    "workers": "workers:measure",
    "memory": "memory:plug",
    "libero-memory": "memory:libero",
    "control-loop": "control_loop:measure",
    "trainers": "trainers:measure",
    "dataset": "dataset:measure",
    "readers": "readers:measure",
    "server": "server:measure",
    "report": "report:measure",
    "resume": "report:resume",
}


@dataclass
class Speed:
    """Time one thing against its alternative, in one run."""

    name: Annotated[tyro.conf.Positional[str], tyro.conf.arg(metavar="|".join(MEASURES))]
    json: tyro.conf.FlagCreatePairsOff[bool] = False
    """Print JSON."""

    def run(self) -> None:
        with redirect_stdout(sys.stderr):  # Other libraries print as they load.
            figures = pkgutil.resolve_name(f"benchmarks.speed.{MEASURES[check_name('name', self.name, MEASURES)]}")()
        print(json.dumps(figures) if self.json else "\n".join(f"{key}: {value:.4g}" for key, value in figures.items()))


if __name__ == "__main__":
    run_command(Speed, prog="python -m benchmarks.speed")
