"""Training on every process of `accelerate launch`: each draws its own batch, and they average their gradients."""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import timedelta
from pathlib import Path
from typing import Any

import torch
from safetensors.torch import load_file
from torch import Tensor, nn

from dreamavoid_gym.learning.fit import Trainer
from dreamavoid_gym.libraries import require_extra

_LONGEST_WAIT = timedelta(hours=24)


def gather_crew() -> Any:
    accelerate = require_extra("accelerate", "video")
    return accelerate.Accelerator(kwargs_handlers=[accelerate.InitProcessGroupKwargs(timeout=_LONGEST_WAIT)])


@dataclass(frozen=True)
class CrewTrainer(Trainer):
    crew: Any = None  # An `accelerate.Accelerator`.

    def reseed(self, *keys: object) -> None:
        """The first weights are the same everywhere, and all later draws differ."""
        super().reseed(*keys, *([self.crew.process_index] if keys and self.crew.process_index else []))
        torch.cuda.manual_seed(torch.initial_seed())

    def fit(
        self, part: str, model: nn.Module, loss: Callable[[], Tensor], steps: int, rate: float, decay: float = 0.01
    ) -> None:
        super().fit(part, model, loss, steps, rate, decay)
        self.crew.wait_for_everyone()
        # Batch statistics differ between processes, so all take those of the first.
        saved = load_file(self.snapshots / f"{self.name}-{part}.safetensors")
        model.load_state_dict({key: saved[f"model/{key}"] for key in model.state_dict()})

    def _gradients(self, model: nn.Module, value: Tensor) -> None:
        value.backward()
        for parameter in model.parameters() if self.crew.num_processes > 1 else ():
            own = torch.zeros_like(parameter) if parameter.grad is None else parameter.grad
            parameter.grad = self.crew.reduce(own, "mean")

    def _keep(self, path: Path, model: nn.Module, optimiser: torch.optim.Optimizer, step: int) -> None:
        if self.crew.is_main_process:
            super()._keep(path, model, optimiser, step)
