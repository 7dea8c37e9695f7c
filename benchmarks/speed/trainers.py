"""Each trainer's step, over its layers' forward and backward passes and the optimiser's step on a ready batch."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing
from dataclasses import dataclass, field, replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from benchmarks.stopwatch import median_ms
from dreamavoid_gym import BUILTIN_TASKS, shipped_checkpoint
from dreamavoid_gym.evaluation.setup import Setup, Task
from dreamavoid_gym.evaluator.survival import SurvivalEvaluator
from dreamavoid_gym.learning.collection import Collector, policy_alone
from dreamavoid_gym.learning.experience import Reader
from dreamavoid_gym.learning.fit import Trainer, optimiser_for
from dreamavoid_gym.learning.foundation import reader_for
from dreamavoid_gym.learning.imitation import Examples, train_small_encoder, train_small_policy
from dreamavoid_gym.learning.recipe import Recipe
from dreamavoid_gym.learning.tables import Tables, joined
from dreamavoid_gym.learning.train_dreamers import train_last_frame_evaluator, train_progress_evaluator
from dreamavoid_gym.learning.train_pace import train_pace
from dreamavoid_gym.learning.train_perception import fit_units, train_perception
from dreamavoid_gym.learning.train_survival import train_dream_and_judges
from dreamavoid_gym.learning.train_trigger import train_trigger
from dreamavoid_gym.seeds import learning_seeds

RECORDED, SIZES = 10, (100, 1000)  # Episodes. The recorded ones are repeated.
STEPS = 60


@dataclass(frozen=True)
class _Stopwatch(Trainer):
    times: dict[str, list[float]] = field(default_factory=dict)

    def fit(
        self, part: str, model: nn.Module, loss: Callable[[], Tensor], steps: int, rate: float, decay: float = 0.01
    ) -> None:
        optimiser, calls = optimiser_for(model.train(), rate, decay), _outermost_calls(model, loss)

        def bare(_: int) -> None:
            optimiser.zero_grad()
            torch.stack([layer(*inputs).mean() for layer, inputs in calls]).sum().backward()
            optimiser.step()

        def whole(step: int) -> None:
            self.take_step(part, model, optimiser, loss, step)

        optimiser.param_groups[0]["lr"] = 0.0  # The bare side has no real loss, and would ruin the weights.
        self.times[f"{self.name} {part}".replace(" ", "_")] = median_ms(range(steps), whole, bare)
        model.eval()


def measure() -> dict[str, float]:
    """`ratio` is of all the steps together, with the most episodes."""
    torch.set_num_threads(1)
    env_id, figures = BUILTIN_TASKS["charger"], dict[str, float]()
    with closing(Setup(Task("", env_id), "small", shipped_checkpoint(env_id))) as setup, TemporaryDirectory() as home:
        assert setup.checkpoint
        collector = Collector(setup, policy_alone, Path(home), period=6, phases=frozenset([0]))
        paths = collector.collect(learning_seeds("rollouts", 0)[:RECORDED], workers=1)
        reader = reader_for(setup.checkpoint.encoder, Recipe(), setup.env.metadata, paths)
        for size in SIZES:
            watch = _Stopwatch(Path(home), 0, "speed")
            _train_everything(watch, reader, paths, size // RECORDED)
            figures |= {f"{part}_{size}": whole / bare for part, (whole, bare) in watch.times.items()}
            whole, bare = np.sum(list(watch.times.values()), axis=0)
            figures |= {f"all_{size}": whole / bare, f"all_{size}_ms": whole}
    return {"ratio": figures[f"all_{SIZES[-1]}"], **figures}


def _train_everything(watch: _Stopwatch, reader: Reader, paths: list[Path], copies: int) -> None:
    def of(name: str) -> _Stopwatch:
        return replace(watch, name=name)

    encoder, interface = reader.encoder, reader.encoder.interface
    few = Examples.read(paths, interface)
    examples = Examples.joined([(few.views.numpy(), few.states, few.chunks, few.progress)] * copies)
    train_small_policy(of("policy"), examples, interface, False, STEPS)
    train_small_encoder(of("encoder"), examples, interface, STEPS)
    frames, decisions = joined(list(_copies(reader.read(paths), copies)))
    train_trigger(of("trigger"), frames, reader, STEPS)
    train_progress_evaluator(of("da-abl"), frames, decisions, encoder, STEPS)
    train_last_frame_evaluator(of("gpc-rank"), frames, decisions, encoder, STEPS)
    evaluator = SurvivalEvaluator(interface, encoder.size, frames.geometry.shape[1], memory=True)
    episodes = [reader.load(path, images=False) for path in paths]
    fit_units(evaluator, frames, reader, episodes)
    train_perception(of("dreamavoid"), evaluator, frames, STEPS)
    train_dream_and_judges(of("dreamavoid"), evaluator, frames, decisions, STEPS)
    train_pace(of("pace"), interface, episodes * copies, STEPS)


def _copies(tables: Tables, count: int) -> Iterator[Tables]:
    frames, decisions = tables
    for first in range(0, count * len(frames.step), len(frames.step)):
        yield (
            replace(frames, episode=frames.episode + first, past=frames.past + first),
            replace(decisions, frame=decisions.frame + first, future=decisions.future + first),
        )


def _outermost_calls(model: nn.Module, loss: Callable[[], Tensor]) -> list[tuple[nn.Module, list[Tensor]]]:
    """Return the layers with weights that `loss` calls itself, and what it gives them."""
    calls, running = [], list[nn.Module]()

    def enter(layer: nn.Module, inputs: Any) -> None:
        if not running:
            calls.append((layer, [one.detach().requires_grad_(one.requires_grad) for one in inputs]))
        running.append(layer)

    with ExitStack() as hooks:
        for layer in (layer for layer in model.modules() if list(layer.parameters())):
            hooks.enter_context(layer.register_forward_pre_hook(enter))
            hooks.enter_context(layer.register_forward_hook(lambda layer, *_: running.remove(layer)))
        loss()
    return calls
