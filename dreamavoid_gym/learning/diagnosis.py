"""`dreamavoid diagnose`: the paper's Tables 3 and 4, from the policy's own episodes on test seeds."""

import hashlib
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

import torch

from dreamavoid_gym.data.episode import Episode
from dreamavoid_gym.errors import DreamAvoidError, MismatchError
from dreamavoid_gym.evaluation.checkpoint_files import checkpoint_files
from dreamavoid_gym.evaluation.fingerprint import digest
from dreamavoid_gym.evaluation.survey import policy_change, survey
from dreamavoid_gym.evaluation.workers import Workers, working
from dreamavoid_gym.files import sole_writer
from dreamavoid_gym.learning.collection import Collector, policy_alone
from dreamavoid_gym.learning.experience import Reader
from dreamavoid_gym.learning.fit import Trainer
from dreamavoid_gym.learning.foundation import reader_for
from dreamavoid_gym.learning.probe import metadata_of
from dreamavoid_gym.learning.subject import Subject
from dreamavoid_gym.learning.tables import Tables
from dreamavoid_gym.learning.train_trigger import poll, train_trigger
from dreamavoid_gym.policies.loading import POLICY_FOLDER
from dreamavoid_gym.reporting.detections import Diagnosis, Reading
from dreamavoid_gym.seeds import learning_seeds
from dreamavoid_gym.trigger.detection import Detection, best_threshold

THRESHOLDS = (0.3, 0.5, 0.7)
BETAS = (2, 5, 10)


def diagnose(folders: Sequence[Path], seeds: range, workers: Workers | int | None = None) -> list[Diagnosis]:
    if not folders:
        raise DreamAvoidError("Name at least one training folder or checkpoint.")
    # All are opened before any work, and one that is named twice must not count twice.
    subjects = [Subject.open(folder) for folder in {folder.resolve(): folder for folder in folders}.values()]
    with working(workers) as workers, torch.random.fork_rng(devices=[]):
        return [_diagnosis(subject, seeds, workers) for subject in subjects]


def _diagnosis(subject: Subject, seeds: range, workers: Workers) -> Diagnosis:
    setup, checkpoint = subject.setup, subject.checkpoint
    print(f"Diagnosing {subject.folder}: {setup.policy_spec} in {setup.task.env_id}.", file=sys.stderr)
    demonstrations = _successes(subject.episodes("demonstrations"))[: subject.recipe.demonstrations]
    with _test_episodes(subject, seeds, workers) as episodes:
        metadata = workers.require(metadata_of, setup, None)
        examples = demonstrations or _successes(episodes) or episodes
        reader = reader_for(checkpoint.encoder, subject.recipe, metadata, examples)
        test = reader.read(episodes)
    if (stages := test[0].contact_steps.shape[1]) != checkpoint.trigger.config["stages"]:
        raise MismatchError(
            f"The trigger of {subject.folder} has {checkpoint.trigger.config['stages']} stage(s), but the episodes "
            f"show {stages}. Give the training folder, whose recipe and demonstrations say what a stage is."
        )
    polls = poll(checkpoint.trigger, *test)
    own, *fixed = (
        Reading(None, threshold, Detection.of(polls, threshold, reader.lead))
        for threshold in (checkpoint.settings.threshold, *THRESHOLDS)
    )
    can_retrain = demonstrations and subject.episodes("rollouts") and subject.episodes("validation")
    taught = [*demonstrations, *subject.episodes("rollouts"), *subject.episodes("exploration")] if can_retrain else []
    retrained = list(_retrained(subject, reader, taught, test)) if taught else []
    return Diagnosis(subject.folder, setup.task.env_id, reader.lead, own, fixed, retrained, len(taught))


@contextmanager
def _test_episodes(subject: Subject, seeds: range, workers: Workers) -> Iterator[list[Path]]:
    setup, recipe = subject.setup, subject.recipe
    found = survey(setup, learning_seeds("demonstrations", subject.seed)[0], workers)
    if change := policy_change(subject.folder, [setup], [found]):
        raise MismatchError(f"{subject.folder} was trained for another policy: {change}.")
    # Another simulator, or a retrained small policy, gets episodes of its own.
    origin = setup.names, found.simulator, digest(checkpoint_files(subject.checkpoint.folder / POLICY_FOLDER))
    name = f"test-seeds-{hashlib.sha256(repr(origin).encode()).hexdigest()[:8]}"
    with TemporaryDirectory() as temporary:
        home = subject.folder / "diagnosis" if subject.is_training else Path(temporary)
        period, phases = subject.checkpoint.trigger.config["stride"], frozenset({0})
        collector = Collector(setup, policy_alone, home / name, period, phases, found.simulator, recipe.simulator_state)
        with sole_writer(home, name):
            episodes = collector.collect(seeds, workers)
        if not episodes:
            raise DreamAvoidError(f"Every episode for {subject.folder} crashed.")
        yield episodes


def _retrained(subject: Subject, reader: Reader, taught: list[Path], test: Tables) -> Iterator[Reading]:
    frames, validation = reader.read(taught)[0], reader.read(subject.episodes("validation"))
    for beta in BETAS:
        with TemporaryDirectory() as snapshots:
            # Named as in training's last round, so that every β gets that trigger's first weights and batches.
            trainer = Trainer(Path(snapshots), subject.seed, f"trigger-{subject.recipe.round_totals()[-1]}")
            trainer.reseed()
            trigger = train_trigger(trainer, frames, reader, subject.recipe.trigger_steps, beta=beta)
        threshold = best_threshold(poll(trigger, *validation), reader.lead)
        yield Reading(beta, threshold, Detection.of(poll(trigger, *test), threshold, reader.lead))


def _successes(episodes: list[Path]) -> list[Path]:
    return [path for path in episodes if Episode.load(path, images=False).success]
