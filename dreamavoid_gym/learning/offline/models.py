"""The models of a checkpoint, each from the trainer that an environment's episodes go to."""

import math
from collections.abc import Callable

from dreamavoid_gym.evaluator.survival import SurvivalEvaluator
from dreamavoid_gym.learning.fit import Trainer
from dreamavoid_gym.learning.imitation import Examples, train_small_encoder
from dreamavoid_gym.learning.offline.corpus import EXAMPLES, Corpus, by_lot, successes
from dreamavoid_gym.learning.offline.episodes import as_episode
from dreamavoid_gym.learning.offline.study import Study
from dreamavoid_gym.learning.recipe import Recipe
from dreamavoid_gym.learning.train_dreamers import train_last_frame_evaluator, train_progress_evaluator
from dreamavoid_gym.learning.train_perception import fit_units, train_perception_in_hindsight
from dreamavoid_gym.learning.train_survival import train_dream_and_judges, train_dreamless
from dreamavoid_gym.learning.train_trigger import train_trigger
from dreamavoid_gym.networks import ViewsCNN
from dreamavoid_gym.storage import Model
from dreamavoid_gym.trigger import encoders

Trainers = Callable[[str], Trainer]

_EXAMPLES_PER_EPISODE = 32


def choose_encoder(trainer: Trainers, corpus: Corpus, recipe: Recipe) -> encoders.Encoder:
    """Return DINOv2, which sees a small image at about its own size, or train the small encoder."""
    if recipe.encoder == "small":
        examples = _examples(corpus)
        return train_small_encoder(trainer("encoder"), examples, corpus.interface, recipe.encoder_steps)
    largest = max(map(max, corpus.interface.cameras.values()))
    small = largest <= encoders.LARGEST_SMALL_IMAGE
    usual = encoders.SMALL_DINO if small else encoders.DEFAULT_DINO
    side = encoders.DINO_PATCH * math.ceil(largest / encoders.DINO_PATCH) if small else encoders.DINO_SIDE
    return encoders.DinoEncoder(corpus.interface, usual if recipe.encoder == "auto" else recipe.encoder, side)


def train_models(trainer: Trainers, study: Study, recipe: Recipe) -> dict[str, Model]:
    encoder, steps, rivals = study.reader.encoder, recipe.evaluator_steps, recipe.rival_names()
    models: dict[str, Model] = {"encoder": encoder}
    (frames, _), reader = study.for_trigger(study.corpus.training)
    models["trigger"] = train_trigger(trainer("trigger"), frames, reader, recipe.trigger_steps)
    (taught, _), (dreamed, _) = study.for_trigger(successes(study.dreamed)), study.for_trigger(study.dreamed)
    vanilla = models["da-vanilla"] = train_progress_evaluator(trainer("da-vanilla"), *taught, encoder, steps)
    if not study.views.steps:  # With no failure, nothing better can be learned.
        return models | {"dreamavoid": vanilla}
    if "da-abl" in rivals:
        models["da-abl"] = train_progress_evaluator(trainer("da-abl"), *dreamed, vanilla, steps)
    if "gpc-rank" in rivals:
        models["gpc-rank"] = train_last_frame_evaluator(trainer("gpc-rank"), *dreamed, encoder, steps)
    return models | _perceiving(trainer, study, recipe)


def _perceiving(trainer: Trainers, study: Study, recipe: Recipe) -> dict[str, Model]:
    corpus, reader, own = study.corpus, study.reader, trainer("dreamavoid")
    frames, decisions = study.for_perception(corpus.training)
    evaluator = SurvivalEvaluator(
        corpus.interface, 0, frames.geometry.shape[1], memory=True, by_sight=reader.tool_space
    )
    fit_units(evaluator, frames, reader, [study.viewed(take) for take in by_lot(successes(corpus.training))[:EXAMPLES]])
    train_perception_in_hindsight(own, evaluator, frames, recipe.perception_steps)
    train_dream_and_judges(own, evaluator, frames, decisions, recipe.evaluator_steps)
    models: dict[str, Model] = {"dreamavoid": evaluator}
    if "no-dream" in recipe.rival_names():
        models["no-dream"] = train_dreamless(trainer("no-dream"), frames, decisions, evaluator, recipe.evaluator_steps)
    return models


def _examples(corpus: Corpus) -> Examples:
    rows = []
    for take in by_lot(successes(corpus.training))[:EXAMPLES]:
        period = math.ceil(take.recording.length / _EXAMPLES_PER_EPISODE)
        episode = as_episode(take, corpus.interface, 1, period, [0])
        steps = episode.plan_steps
        views = ViewsCNN.prepare(list(take.recording.frames(steps, corpus.cameras).values())).numpy()
        rows.append((views, episode.states[steps], episode.plans, episode.progress[steps]))
    return Examples.joined(rows)
