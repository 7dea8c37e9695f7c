"""The one training loop: AdamW, a cosine schedule, a progress bar, and snapshots to resume from."""

import math
import time
import zlib
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import torch
from safetensors.torch import load, save
from torch import Tensor, nn
from tqdm import trange

from dreamavoid_gym.errors import DreamAvoidError
from dreamavoid_gym.files import whole
from dreamavoid_gym.learning.placement import placed

SNAPSHOT_SECONDS = 20.0


@dataclass(frozen=True)
class Trainer:
    snapshots: Path
    seed: int
    name: str
    device: torch.device | None = None  # Where the layers run during a fit, if not where they are.

    def reseed(self, *keys: object) -> None:
        seed = zlib.crc32(repr((self.seed, self.name, keys)).encode())
        torch.default_generator.manual_seed(seed)
        if self.device:
            torch.cuda.manual_seed(seed)  # For dropout.

    def fit(
        self, part: str, model: nn.Module, loss: Callable[[], Tensor], steps: int, rate: float, decay: float = 0.01
    ) -> None:
        """Minimise `loss`, which draws its own batch from torch's generator, and leave `model` in eval mode.

        That generator is seeded at every step, so a resumed run ends with the same weights as an unbroken one.
        """
        with placed(model, self.device):
            self._descend(part, model, loss, steps, rate, decay)
        model.eval()
        self.reseed(part)

    def _descend(
        self, part: str, model: nn.Module, loss: Callable[[], Tensor], steps: int, rate: float, decay: float
    ) -> None:
        optimiser = optimiser_for(model, rate, decay)
        snapshot = self.snapshots / f"{self.name}-{part}.safetensors"
        start = _restore(snapshot, model, optimiser) if snapshot.exists() else 0
        saved_at = time.monotonic()
        model.train()
        bar = trange(
            start, steps, desc=f"{self.name}: {part}", initial=start, total=steps, unit="step", mininterval=0.5
        )
        for step in bar:
            warm_up = min((step + 1) / (0.03 * steps), 1.0)
            optimiser.param_groups[0]["lr"] = rate * warm_up * (1 + math.cos(math.pi * step / steps)) / 2
            value = self.take_step(part, model, optimiser, loss, step)
            if step % 100 == 0:
                bar.set_postfix(loss=f"{value.item():.4f}", refresh=False)
            if step + 1 == steps or time.monotonic() - saved_at > SNAPSHOT_SECONDS:
                self._keep(snapshot, model, optimiser, step + 1)
                saved_at = time.monotonic()

    def take_step(
        self, part: str, model: nn.Module, optimiser: torch.optim.Optimizer, loss: Callable[[], Tensor], step: int
    ) -> Tensor:
        self.reseed(part, step)
        optimiser.zero_grad()
        value = loss()
        if not math.isfinite(value.item()):
            raise DreamAvoidError(f"Training the {self.name} {part} gave a loss of {value} at step {step}.")
        self._gradients(model, value)
        nn.utils.clip_grad_norm_(optimiser.param_groups[0]["params"], 1.0, foreach=True)
        optimiser.step()
        return value

    def _gradients(self, model: nn.Module, value: Tensor) -> None:
        value.backward()

    def _keep(self, path: Path, model: nn.Module, optimiser: torch.optim.Optimizer, step: int) -> None:
        _save(path, model, optimiser, step)


def optimiser_for(model: nn.Module, rate: float, decay: float) -> torch.optim.Optimizer:
    return torch.optim.AdamW(model.parameters(), rate, (0.9, 0.99), weight_decay=decay, fused=True)


def draw(indices: Tensor | int, count: int) -> Tensor:
    """Return `count` of `indices`, or of range(`indices`), with replacement."""
    if isinstance(indices, int):
        return torch.randint(indices, (count,))
    return indices[torch.randint(len(indices), (count,))]


def _save(path: Path, model: nn.Module, optimiser: torch.optim.Optimizer, step: int) -> None:
    tensors = {f"model/{key}": value for key, value in model.state_dict().items()}
    for index, moments in optimiser.state_dict()["state"].items():
        tensors |= {f"{index}/{key}": value for key, value in moments.items()}
    with whole(path) as draft:
        draft.write_bytes(
            save({key: value.cpu().contiguous() for key, value in tensors.items()} | {"run/step": torch.tensor(step)})
        )


def _restore(path: Path, model: nn.Module, optimiser: torch.optim.Optimizer) -> int:
    groups: dict[str, dict[str, Tensor]] = {}
    for name, value in load(path.read_bytes()).items():
        group, key = name.split("/")
        groups.setdefault(group, {})[key] = value
    model.load_state_dict(groups.pop("model"))
    step = int(groups.pop("run")["step"])
    optimiser.load_state_dict(
        optimiser.state_dict() | {"state": {int(index): state for index, state in groups.items()}}
    )
    return step
