"""`dreamavoid train`: the demonstrations' models, boundary learning, and the rivals.

Every episode and every fit is saved as it goes, so running this again picks up where it stopped.
"""

import shutil
import sys
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

import torch

from dreamavoid_gym.errors import DreamAvoidError, MismatchError
from dreamavoid_gym.evaluation.checkpoint_files import checkpoint_files
from dreamavoid_gym.evaluation.fingerprint import digest
from dreamavoid_gym.evaluation.record import claim_folder, differences
from dreamavoid_gym.evaluation.setup import Setup, Task
from dreamavoid_gym.evaluation.survey import claim_policy, survey
from dreamavoid_gym.evaluation.workers import Workers, working
from dreamavoid_gym.files import sole_writer
from dreamavoid_gym.interface import Interface
from dreamavoid_gym.learning.boundary import BoundaryLoop
from dreamavoid_gym.learning.folder import (
    OWN_FOLDERS,
    RECORD,
    check_not_older,
    check_not_taken,
    drop_damaged,
    drop_outdated,
)
from dreamavoid_gym.learning.foundation import lay_foundation
from dreamavoid_gym.learning.probe import metadata_of, probe
from dreamavoid_gym.learning.recipe import Recipe
from dreamavoid_gym.learning.rivals import train_rival
from dreamavoid_gym.learning.video.stage import train_video_checkpoint, video_home
from dreamavoid_gym.learning.video.worlds import check_world_model
from dreamavoid_gym.learning.workshop import Workshop
from dreamavoid_gym.policies.loading import POLICY_FOLDER, SMALL, load_small
from dreamavoid_gym.policies.small import SmallPolicy
from dreamavoid_gym.seeds import learning_seeds
from dreamavoid_gym.trigger.encoders import DEFAULT_DINO, LARGEST_SMALL_IMAGE, DinoEncoder


def train(
    task: Task,
    policy: str,
    out: Path,
    recipe: Recipe,
    seed: int = 0,
    workers: Workers | int | None = None,
    policy_from: Path | None = None,
) -> Path:
    """Return the checkpoint's folder, doing whatever work `out` lacks. `policy_from` has a `small` policy to keep."""
    setup, checkpoint, record = Setup(task, policy, None), out / "checkpoint", out / RECORD
    check_not_taken(out)
    if policy_from and policy != SMALL:
        raise DreamAvoidError(f"--policy-from names a checkpoint's small policy, but --policy is {policy}.")
    kept = load_small(policy_from) if policy_from else None
    origin = digest(checkpoint_files(policy_from / POLICY_FOLDER)) if policy_from else None
    settings = {**setup.names, "seed": seed, "kept policy": origin, **recipe.latent_options()}
    first_seed = learning_seeds("demonstrations", seed)[0]
    with working(workers) as workers:
        interface, metadata = workers.require(_probe, setup, (recipe, first_seed))
        _check_fit(kept, interface)
        check_world_model(recipe, interface)
        found = survey(setup, first_seed, workers)
        dino = None if checkpoint.exists() else _dino(recipe.encoder, interface)
        with sole_writer(out, *OWN_FOLDERS, "video", "dreamdojo"):
            check_not_older(record, recipe, finished=checkpoint.exists())
            claim_policy(out, [setup], [found])
            # Episodes of two simulators must not mix, but a finished checkpoint outlives an upgrade.
            claim_folder(record, settings | ({} if checkpoint.exists() else {"simulator": found.simulator}))
            if not checkpoint.exists():
                drop_outdated(out / "scratch")
                drop_damaged(out / "scratch")
                shop = Workshop(setup, out, recipe, seed, workers, found.simulator, interface.replan, kept)
                with torch.random.fork_rng(devices=[]):
                    _finish(shop, lay_foundation(shop, interface, metadata, dino))
            shutil.rmtree(out / "scratch", ignore_errors=True)
            if recipe.world_model != "latent":
                home = video_home(out, recipe)
                drop_damaged(home / "scratch")
                shop = Workshop(setup, home, recipe, seed, workers, found.simulator, interface.replan)
                return train_video_checkpoint(shop, metadata)
    return checkpoint


def _finish(shop: Workshop, loop: BoundaryLoop) -> None:
    evidence = loop.run()
    models = loop.champion.models | {name: train_rival(name, shop, loop) for name in shop.recipe.rival_names()}
    shop.publish(shop.out / "checkpoint", models, loop.champion.contender.settings, validation=evidence)
    doubt = " It does not clearly beat base, so it will leave the policy alone. More --explorations may help."
    counts = "In {episodes} fresh validation episodes, dreamavoid succeeds in {dreamavoid} and base in {base}."
    print(
        counts.format(**evidence, **evidence["successes"]) + ("" if evidence["beats_base"] else doubt), file=sys.stderr
    )


def _check_fit(kept: SmallPolicy | None, interface: Interface) -> None:
    theirs = replace(kept.interface, absolute_actions=interface.absolute_actions) if kept else interface
    if changes := list(differences(asdict(theirs), asdict(interface))):
        raise MismatchError(f"The policy of --policy-from does not fit: {'; '.join(changes)}.")


def _probe(setup: Setup, job: tuple[Recipe, int]) -> tuple[Interface, dict[str, Any]]:
    return probe(setup, *job), metadata_of(setup)


def _dino(choice: str, interface: Interface) -> DinoEncoder | None:
    if choice == "auto":
        choice = DEFAULT_DINO if max(map(max, interface.cameras.values())) > LARGEST_SMALL_IMAGE else SMALL
    return None if choice == SMALL else DinoEncoder(interface, choice)
