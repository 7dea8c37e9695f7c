"""A training folder at work: what records its episodes, fits its models and writes its checkpoints."""

import math
from dataclasses import asdict, dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

from dreamavoid_gym.evaluation.setup import Setup
from dreamavoid_gym.evaluation.workers import Workers
from dreamavoid_gym.evaluator.world_model import dream_offsets
from dreamavoid_gym.files import whole
from dreamavoid_gym.learning import collection
from dreamavoid_gym.learning.fit import Trainer
from dreamavoid_gym.learning.recipe import Recipe
from dreamavoid_gym.policies.loading import POLICY_FOLDER, SMALL
from dreamavoid_gym.policies.small import SmallPolicy
from dreamavoid_gym.seeds import learning_seeds
from dreamavoid_gym.settings import Settings
from dreamavoid_gym.storage import Model, write_models


@dataclass
class Workshop:
    setup: Setup
    out: Path
    recipe: Recipe
    seed: int
    workers: Workers
    simulator: dict[str, str]
    replan: int
    policy: SmallPolicy | None = None

    def seeds(self, purpose: str) -> range:
        return learning_seeds(purpose, self.seed)

    def demonstrate(self) -> list[Path]:
        # Every other frame is enough, if the trigger's and the dreams' frames all fall on that grid.
        offsets = dream_offsets(self.replan, self.recipe.dream_frames)
        stride = math.gcd(2, self.recipe.trigger_stride or self.replan, *offsets)
        actor = partial(collection.demonstrator, replan=self.replan)
        collector = self._collector(self.setup, actor, "demonstrations", stride, [0])
        return collector.collect_successes(self.recipe.demonstrations, self.seeds("demonstrations"), self.workers)

    def roll_out(
        self, checkpoint: Path, actor: collection.ActorMaker, folder: str, seeds: range, dreams: bool = True
    ) -> list[Path]:
        """Record `seeds`, with the frames that the actor reads and, with `dreams`, those that a dream should match."""
        phases = (dream_offsets(self.replan, self.recipe.dream_frames) % self.replan).tolist() if dreams else [0]
        phases.extend(range(0, self.replan, self.recipe.trigger_stride or self.replan))
        setup = replace(self.setup, checkpoint_folder=checkpoint)
        return self._collector(setup, actor, folder, self.replan, phases).collect(seeds, self.workers)

    def trainer(self, name: str) -> Trainer:
        trainer = Trainer(self.out / "scratch", self.seed, name)
        trainer.reseed()  # For the first weights of the model about to be built.
        return trainer

    def draft(self, name: str, models: dict[str, Model], settings: Settings) -> Path:
        """Write a checkpoint for the workers, which goes when training ends."""
        return self.publish(self.out / "scratch" / name / "checkpoint", models, settings)

    def publish(self, folder: Path, models: dict[str, Model], settings: Settings, **notes: Any) -> Path:
        if not folder.exists():
            with whole(folder) as draft:
                write_models(draft, models, settings=asdict(settings), trained_for=self.setup.names, **notes)
                if self.policy:
                    write_models(draft / POLICY_FOLDER, {SMALL: self.policy})
        return folder

    def _collector(
        self, setup: Setup, actor: collection.ActorMaker, folder: str, period: int, phases: list[int]
    ) -> collection.Collector:
        seen = self.recipe.simulator_state
        return collection.Collector(setup, actor, self.out / folder, period, frozenset(phases), self.simulator, seen)
