"""`dreamavoid train --data`. Under `accelerate launch` the processes share the encoding, and the first then trains."""

import shutil
import sys
from contextlib import nullcontext
from dataclasses import asdict
from datetime import timedelta
from functools import partial
from pathlib import Path
from typing import Any

import torch
from tqdm import tqdm

from dreamavoid_gym.checkpoint import Checkpoint
from dreamavoid_gym.errors import DreamAvoidError
from dreamavoid_gym.evaluation.record import claim_folder, read_record
from dreamavoid_gym.evaluator.survival import SurvivalEvaluator
from dreamavoid_gym.files import sole_writer, whole
from dreamavoid_gym.learning.fit import Trainer
from dreamavoid_gym.learning.folder import drop_damaged
from dreamavoid_gym.learning.foundation import first_settings
from dreamavoid_gym.learning.offline import held_out
from dreamavoid_gym.learning.offline.cache import stock
from dreamavoid_gym.learning.offline.corpus import Corpus, failures
from dreamavoid_gym.learning.offline.models import Trainers, choose_encoder, train_models
from dreamavoid_gym.learning.offline.options import ENV_ONLY, Recordings, changed, refuse_flags
from dreamavoid_gym.learning.offline.study import Study
from dreamavoid_gym.learning.recipe import Recipe
from dreamavoid_gym.learning.video.offline import add_video_checkpoint
from dreamavoid_gym.learning.video.stage import claim_video_home, video_home
from dreamavoid_gym.learning.video.worlds import check_world_model
from dreamavoid_gym.libraries import require_extra
from dreamavoid_gym.proposer.defaults import Proposal
from dreamavoid_gym.seeds import learning_seeds
from dreamavoid_gym.storage import write_models

_RECORD = "training.json"
_LONGEST_WAIT = timedelta(hours=24)  # For the process with the most left to encode.


def train_from_recordings(source: Recordings, out: Path, recipe: Recipe, seed: int = 0) -> Path | None:
    """Return the checkpoint's folder, doing whatever work `out` lacks. Any process but the first returns None."""
    refuse_flags([name for name in changed(recipe) if name in ENV_ONLY], "--env")
    refuse_flags(["rivals fine-tuned"] * ("fine-tuned" in recipe.rival_names()), "--env")
    learning_seeds("demonstrations", seed)  # The same range of seeds as with --env.
    accelerate = require_extra("accelerate", "dino")
    crew = accelerate.Accelerator(kwargs_handlers=[accelerate.InitProcessGroupKwargs(timeout=_LONGEST_WAIT)])
    corpus, checkpoint, scratch = Corpus.open(source, recipe, seed), out / "checkpoint", out / "scratch"

    check_world_model(recipe, corpus.interface)
    home = out if recipe.world_model == "latent" else video_home(out, recipe)

    def trainer(name: str, folder: Path = out) -> Trainer:
        made = Trainer(folder / "scratch", seed, name, crew.device if crew.device.type == "cuda" else None)
        made.reseed()  # For the first weights of the model about to be built.
        return made

    lock = sole_writer(out, "cache", "scratch", home.name) if crew.is_main_process else nullcontext()
    with lock, torch.random.fork_rng(devices=[]):
        with crew.main_process_first():  # The others find a small encoder trained, and DINOv2 downloaded.
            if crew.is_main_process:
                _claim(out, corpus, source, recipe, seed)
                if home != out:
                    claim_video_home(out, recipe)
            encoder = None if checkpoint.exists() else choose_encoder(trainer, corpus, recipe)
            if adds_video := home != out and not (home / "checkpoint").exists():
                encoder = encoder or Checkpoint.load(checkpoint).encoder
        if encoder:
            cache = source.cache or out / "cache"
            study = Study.plan(corpus, encoder, recipe, source.dream_episodes, cache, crew.mixed_precision)
            if crew.is_main_process:  # An encoder's folder may have got other weights since a fit began.
                claim_folder(out / _RECORD, {"features": study.features.folder.name})
            _encode(study, crew)
        if not adds_video:
            crew.end_training()
        if crew.is_main_process:
            if not checkpoint.exists():
                _finish(trainer, study, source, recipe, checkpoint)
            shutil.rmtree(scratch, ignore_errors=True)
        if adds_video:
            crew.wait_for_everyone()
            add_video_checkpoint(partial(trainer, folder=home), study, home, recipe, seed, crew)
    return home / "checkpoint" if crew.is_main_process else None


def _claim(out: Path, corpus: Corpus, source: Recordings, recipe: Recipe, seed: int) -> None:
    record, interface, takes = out / _RECORD, corpus.interface, corpus.training + corpus.held_out
    taken = [name for name in (record.name, "checkpoint", "scratch") if (out / name).exists()]
    if taken and "data" not in read_record(record):
        raise DreamAvoidError(f"{out} already has {', '.join(taken)}, which training writes. Choose another --out.")
    if taken == [record.name]:  # No fit has begun, so a mended flag or recording mixes with nothing.
        record.unlink()
    flags = {name: value for name, value in asdict(source).items() if name not in ("data", "labels", "cache")}
    flags |= {name: value for name, value in recipe.latent_options().items() if name not in ENV_ONLY}
    flags |= {"seed": seed, "fps": corpus.dataset.fps, "robot": corpus.dataset.robot}
    try:
        claim_folder(record, {"data": flags | corpus.identity()})
    except DreamAvoidError as error:
        raise DreamAvoidError(f"{error} There, --cache {source.cache or out / 'cache'} reuses features.") from None
    drop_damaged(out / "scratch")
    print(
        f"{len(takes)} episodes, {len(failures(takes))} of them failures. Cameras: "
        f"{', '.join(interface.cameras)}. Actions are {'' if interface.absolute_actions else 'not '}targets for the "
        f"state, and {interface.replan} run from each chunk (--replan).",
        file=sys.stderr,
    )


def _encode(study: Study, crew: Any) -> None:
    shelves = study.features, study.views
    missing = [take for take in study.features.steps if any(shelf.lacks(take) for shelf in shelves)]
    crew.wait_for_everyone()  # So that all have seen the same files missing.
    own = missing[crew.process_index :: crew.num_processes]
    if own:
        print(f"Process {crew.process_index} reads the images of {len(own)} episodes.", file=sys.stderr)
    with crew.autocast():
        for take in tqdm(own, "encoding", unit="episode", position=crew.local_process_index):
            stock(take, study.corpus.cameras, shelves)
    crew.wait_for_everyone()


def _finish(trainer: Trainers, study: Study, source: Recordings, recipe: Recipe, checkpoint: Path) -> None:
    corpus = study.corpus
    models: dict[str, Any] = train_models(trainer, study, recipe)
    has_failures = isinstance(models["dreamavoid"], SurvivalEvaluator)
    trigger = held_out.judge_trigger(models["trigger"], study)
    ranking = held_out.judge_evaluator(models["dreamavoid"], study) if has_failures else None
    evidence = {"met_base": False, "held_out": len(corpus.held_out), "trigger": trigger, "ranking": ranking}
    evidence["doubt"] = held_out.doubt(ranking, has_failures)
    settings = first_settings(recipe.proposal(Proposal()), corpus.dataset.fps, study.reader.lead)
    with whole(checkpoint) as draft:
        settings = settings.updated(threshold=trigger["threshold"])
        notes = {"trained_for": {"data": list(source.data)}, "validation": evidence}
        write_models(draft, models, settings=asdict(settings), **notes)
    print(held_out.summary(evidence), file=sys.stderr)
