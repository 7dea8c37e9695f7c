"""`dreamavoid train`: the demonstrations' models, boundary learning, and the rivals.

Every episode and every fit is saved as it goes, so running this again picks up where it stopped.
"""

import shutil
import sys
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

import torch
from safetensors import SafetensorError, safe_open

from dreamavoid_gym.errors import DreamAvoidError, MismatchError
from dreamavoid_gym.evaluation.fingerprint import digest
from dreamavoid_gym.evaluation.record import claim_folder, differences, read_record
from dreamavoid_gym.evaluation.results import checkpoint_files
from dreamavoid_gym.evaluation.setup import Setup, Task
from dreamavoid_gym.evaluation.survey import claim_policy, survey
from dreamavoid_gym.evaluation.workers import Workers, working
from dreamavoid_gym.files import is_whole_json, remove, sole_writer
from dreamavoid_gym.interface import Interface
from dreamavoid_gym.learning.boundary import BoundaryLoop
from dreamavoid_gym.learning.foundation import lay_foundation
from dreamavoid_gym.learning.probe import probe
from dreamavoid_gym.learning.recipe import Recipe
from dreamavoid_gym.learning.rivals import train_rival
from dreamavoid_gym.learning.video.stage import train_video_checkpoint, video_home
from dreamavoid_gym.learning.video.worlds import check_world_model
from dreamavoid_gym.learning.workshop import Workshop
from dreamavoid_gym.policies.loading import POLICY_FOLDER, SMALL, load_small
from dreamavoid_gym.policies.small import SmallPolicy
from dreamavoid_gym.seeds import learning_seeds
from dreamavoid_gym.trigger.encoders import DEFAULT_DINO, LARGEST_SMALL_IMAGE, DinoEncoder

OWN_FOLDERS = (
    "checkpoint",
    "demonstrations",
    "rollouts",
    "exploration",
    "validation",
    "fine-tuning",
    "rounds",
    "scratch",
)
_NETWORKS = "networks-2"  # Counts up when a network that training makes changes its shape.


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
    setup, checkpoint, record = Setup(task, policy, None), out / "checkpoint", out / "training.json"
    taken = [name for name in OWN_FOLDERS if (out / name).exists()]
    if taken and not record.exists():
        raise DreamAvoidError(f"{out} already has {', '.join(taken)}, which training writes. Choose another --out.")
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
            _check_not_older(record, recipe, finished=checkpoint.exists())
            claim_policy(out, [setup], [found])
            # Episodes of two simulators must not mix, but a finished checkpoint outlives an upgrade.
            claim_folder(record, settings | ({} if checkpoint.exists() else {"simulator": found.simulator}))
            if not checkpoint.exists():
                _drop_outdated(out / "scratch")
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
    counts = f"Successes in {evidence['episodes']} fresh validation episodes: {evidence['successes']}."
    print(counts + ("" if evidence["beats_base"] else doubt), file=sys.stderr)


def _check_not_older(record: Path, recipe: Recipe, finished: bool) -> None:
    stored = read_record(record)
    if "data" in stored:
        raise DreamAvoidError(f"{record.parent} holds training from recordings. Choose another --out.")
    if stored and "simulator_state" not in stored and not (finished and recipe.simulator_state):
        raise DreamAvoidError(f"{record.parent} was begun with the recipe of release 0.1.0. Choose another --out.")


def _check_fit(kept: SmallPolicy | None, interface: Interface) -> None:
    theirs = replace(kept.interface, absolute_actions=interface.absolute_actions) if kept else interface
    if changes := list(differences(asdict(theirs), asdict(interface))):
        raise MismatchError(f"The policy of --policy-from does not fit: {'; '.join(changes)}.")


def _probe(setup: Setup, job: tuple[Recipe, int]) -> tuple[Interface, dict[str, Any]]:
    return probe(setup, *job), {key: setup.env.metadata.get(key) for key in ("render_fps", "robot")}


def _drop_outdated(scratch: Path) -> None:
    """Fits that an earlier release left unfinished are of other networks. They are made again; episodes stay."""
    if not (scratch / _NETWORKS).exists():
        for path in [path for name in ("dreamavoid", "no-dream", "round") for path in scratch.glob(f"{name}-*")]:
            remove(path)  # The policy stays, as it is the one that played the episodes.
        scratch.mkdir(exist_ok=True)
        (scratch / _NETWORKS).touch()


def drop_damaged(scratch: Path) -> None:
    """Remove the snapshots and interim checkpoints that were cut short, so that they are made again."""
    for path in [*scratch.glob("*.safetensors"), *scratch.glob("*/checkpoint")]:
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
