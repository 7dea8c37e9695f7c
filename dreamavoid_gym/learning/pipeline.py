"""`dreamavoid train`: demonstrations, trigger, first evaluator, rollouts, final evaluators, validation.

Every episode and every fit is saved as it goes, so running this again picks up where it stopped.
"""

import math
import shutil
import sys
from collections.abc import Mapping
from dataclasses import asdict, dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

import torch
from safetensors import SafetensorError, safe_open

from dreamavoid_gym.data.episode import Episode
from dreamavoid_gym.errors import DreamAvoidError
from dreamavoid_gym.evaluation.record import claim_folder
from dreamavoid_gym.evaluation.results import checkpoint_files, load_result
from dreamavoid_gym.evaluation.runner import complete_run
from dreamavoid_gym.evaluation.setup import Setup, Task
from dreamavoid_gym.evaluation.survey import claim_policy, survey
from dreamavoid_gym.evaluation.workers import Workers, working
from dreamavoid_gym.evaluator.world_model import dream_offsets
from dreamavoid_gym.files import is_whole_json, remove, sole_writer, whole
from dreamavoid_gym.interface import Interface
from dreamavoid_gym.learning import collection
from dreamavoid_gym.learning.experience import Reader
from dreamavoid_gym.learning.fit import Trainer
from dreamavoid_gym.learning.imitation import Examples, train_small_encoder, train_small_policy
from dreamavoid_gym.learning.probe import actions_are_absolute, probe
from dreamavoid_gym.learning.recipe import Recipe
from dreamavoid_gym.learning.train_dreamers import train_last_frame_evaluator, train_progress_evaluator
from dreamavoid_gym.learning.train_outcome import train_outcome_evaluator
from dreamavoid_gym.learning.train_trigger import train_trigger
from dreamavoid_gym.learning.validation import Outcomes, choose_search
from dreamavoid_gym.policies.loading import POLICY_FOLDER, SMALL
from dreamavoid_gym.seeds import learning_seeds
from dreamavoid_gym.settings import Settings
from dreamavoid_gym.storage import Model, write_models
from dreamavoid_gym.trigger.encoders import DEFAULT_DINO, DinoEncoder

OWN_FOLDERS = ("checkpoint", "demonstrations", "rollouts", "exploration", "scratch")
LARGEST_SMALL_IMAGE = 128
WINDOW_SECONDS = 3
LEAST_TRIGGERED = 0.2  # Share of the rollouts.


def train(
    task: Task, policy: str, out: Path, recipe: Recipe, seed: int = 0, workers: Workers | int | None = None
) -> Path:
    """Return the checkpoint's folder, doing whatever work `out` lacks."""
    setup, checkpoint, record = Setup(task, policy, None), out / "checkpoint", out / "training.json"
    taken = [name for name in OWN_FOLDERS if (out / name).exists()]
    if taken and not record.exists():
        raise DreamAvoidError(f"{out} already has {', '.join(taken)}, which training writes. Choose another --out.")
    settings, first_seed = {**setup.names, "seed": seed, **asdict(recipe)}, learning_seeds("demonstrations", seed)[0]
    with working(workers) as workers:
        interface, metadata = workers.require(_probe, setup, (recipe, first_seed))
        found = survey(setup, first_seed, workers)
        dino = None if checkpoint.exists() else _dino(recipe.encoder, interface)
        with sole_writer(out, *OWN_FOLDERS):
            claim_policy(out, [setup], [found])
            # Episodes of two simulators must not mix, but a finished checkpoint outlives an upgrade.
            claim_folder(record, settings | ({} if checkpoint.exists() else {"simulator": found.simulator}))
            if not checkpoint.exists():
                _drop_damaged(out / "scratch")
                with torch.random.fork_rng(devices=[]):
                    _Run(setup, out, recipe, seed, workers, found.simulator).learn(interface, metadata, dino)
            shutil.rmtree(out / "scratch", ignore_errors=True)
    return checkpoint


def _probe(setup: Setup, job: tuple[Recipe, int]) -> tuple[Interface, dict[str, Any]]:
    return probe(setup, *job), {key: setup.env.metadata.get(key) for key in ("render_fps", "robot")}


def _drop_damaged(scratch: Path) -> None:
    """Remove the snapshots and interim checkpoints that were cut short, so that they are made again."""
    for path in [*scratch.glob("*.safetensors"), *scratch.glob("first"), *scratch.glob("*/checkpoint")]:
        if not all(map(_is_whole, checkpoint_files(path) if path.is_dir() else [path])):
            remove(path)


def _is_whole(path: Path) -> bool:
    if path.suffix == ".json":
        return is_whole_json(path)
    try:
        with safe_open(path, "pt"):
            return True
    except SafetensorError:
        return False


def _dino(choice: str, interface: Interface) -> DinoEncoder | None:
    if choice == "auto":
        choice = DEFAULT_DINO if max(map(max, interface.cameras.values())) > LARGEST_SMALL_IMAGE else SMALL
    return None if choice == SMALL else DinoEncoder(interface, choice)


def _trigger_is_blind(rollouts: list[Path]) -> bool:
    """Demonstrations may say little about a policy that moves otherwise, or fails before their critical phase."""
    fired = sum(Episode.load(path, images=False).intervened.any() for path in rollouts)
    if blind := bool(fired < LEAST_TRIGGERED * len(rollouts)):
        print(
            f"The trigger fired in {fired} of {len(rollouts)} rollouts. So every decision is explored, "
            "and the trigger learns again from the policy's own contacts.",
            file=sys.stderr,
        )
    return blind


@dataclass
class _Run:
    setup: Setup
    out: Path
    recipe: Recipe
    seed: int
    workers: Workers
    simulator: dict[str, str]
    policy: Model | None = None

    def learn(self, interface: Interface, metadata: Mapping, dino: DinoEncoder | None) -> None:
        recipe, fps = self.recipe, metadata.get("render_fps") or 30
        demonstrations = self._demonstrate(interface.replan)
        interface = replace(interface, absolute_actions=actions_are_absolute(demonstrations))
        examples = Examples.read(demonstrations, interface)
        if self.setup.policy_spec == SMALL:
            tool_space = metadata.get("robot") == "piperx"
            self.policy = train_small_policy(self._trainer(SMALL), examples, interface, tool_space, recipe.policy_steps)
        encoder = dino or train_small_encoder(self._trainer("encoder"), examples, interface, recipe.encoder_steps)
        encoder.interface = interface

        reader = Reader(encoder, recipe.trigger_frames, recipe.trigger_stride or interface.replan, recipe.dream_frames)
        taught = reader.read(demonstrations)
        lead, steps = max(round(recipe.onset_seconds * fps), interface.replan), recipe.evaluator_steps
        trigger = train_trigger(self._trainer("trigger"), taught[0], reader, lead, recipe.trigger_steps)
        vanilla = train_progress_evaluator(self._trainer("da-vanilla"), *taught, encoder, steps)
        models: dict[str, Model] = {"encoder": encoder, "trigger": trigger, "da-vanilla": vanilla}
        proposal, window = recipe.proposal(self.setup.task.proposal), max(round(WINDOW_SECONDS * fps), 3 * lead)
        settings = Settings(proposal.candidates, proposal.noise_level, window_steps=window)
        first = self._publish(self.out / "scratch" / "first", models, settings)

        collect = partial(self._roll_out, first, interface.replan)
        rollouts = collect("rollouts", collection.first_evaluator, recipe.rollouts)
        blind = _trigger_is_blind(rollouts)
        explorer = partial(collection.explorer, when="always" if blind else "window")
        lived = reader.read(rollouts + collect("exploration", explorer, recipe.explorations), taught)
        if blind:
            models["trigger"] = train_trigger(self._trainer("retrigger"), lived[0], reader, lead, recipe.trigger_steps)

        # All three learn from the same episodes, so that comparing them compares methods and not data.
        models["da-abl"] = train_progress_evaluator(self._trainer("da-abl"), *lived, vanilla, steps)
        models["gpc-rank"] = train_last_frame_evaluator(self._trainer("gpc-rank"), *lived, encoder, steps)
        models["dreamavoid"] = train_outcome_evaluator(
            self._trainer("dreamavoid"), *lived, encoder, recipe.perception_steps, steps
        )
        settings, evidence = choose_search(settings, partial(self._validate, models))
        self._publish(self.out / "checkpoint", models, settings, validation=evidence)

    def _demonstrate(self, replan: int) -> list[Path]:
        # Every other frame is enough, if the trigger's and the dreams' frames all fall on that grid.
        stride = math.gcd(2, self.recipe.trigger_stride or replan, *dream_offsets(replan, self.recipe.dream_frames))
        folder, seeds = self.out / "demonstrations", learning_seeds("demonstrations", self.seed)
        actor, phases = collection.demonstrator, frozenset([0])
        collector = collection.Collector(self.setup, actor, folder, stride, phases, self.simulator)
        return collector.collect_successes(self.recipe.demonstrations, seeds, self.workers)

    def _roll_out(
        self, checkpoint: Path, replan: int, purpose: str, actor: collection.ActorMaker, count: int
    ) -> list[Path]:
        setup = replace(self.setup, checkpoint_folder=checkpoint)
        phases = frozenset((dream_offsets(replan, self.recipe.dream_frames) % replan).tolist())
        collector = collection.Collector(setup, actor, self.out / purpose, replan, phases, self.simulator)
        return collector.collect(learning_seeds(purpose, self.seed)[:count], self.workers)

    def _validate(self, models: dict[str, Model], name: str, method: str, settings: Settings) -> Outcomes:
        folder = self.out / "scratch" / name
        task = replace(self.setup.task, name=f"validation, {name}")
        setup = Setup(task, self.setup.policy_spec, self._publish(folder / "checkpoint", models, settings))
        seeds = learning_seeds("validation", self.seed)[: self.recipe.validations]
        return [load_result(path).success for path in complete_run([setup], [method], seeds, folder, self.workers)]

    def _trainer(self, name: str) -> Trainer:
        trainer = Trainer(self.out / "scratch", self.seed, name)
        trainer.reseed()  # For the first weights of the model about to be built.
        return trainer

    def _publish(self, folder: Path, models: dict[str, Model], settings: Settings, **notes: Any) -> Path:
        if not folder.exists():
            with whole(folder) as draft:
                write_models(draft, models, settings=asdict(settings), trained_for=self.setup.names, **notes)
                if self.policy:
                    write_models(draft / POLICY_FOLDER, {SMALL: self.policy})
        return folder
