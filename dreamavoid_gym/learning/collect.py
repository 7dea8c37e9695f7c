"""`dreamavoid collect`: a folder of demonstrations and rollouts, for `train --data` or for export."""

from functools import partial
from pathlib import Path
from typing import Any

from dreamavoid_gym.errors import DreamAvoidError
from dreamavoid_gym.evaluation.checkpoint_files import checkpoint_files
from dreamavoid_gym.evaluation.fingerprint import digest
from dreamavoid_gym.evaluation.record import claim_folder
from dreamavoid_gym.evaluation.run_record import wrapped
from dreamavoid_gym.evaluation.setup import Setup
from dreamavoid_gym.evaluation.survey import claim_policy, survey
from dreamavoid_gym.evaluation.workers import Workers, working
from dreamavoid_gym.files import sole_writer
from dreamavoid_gym.learning.collection import Collector, demonstrator
from dreamavoid_gym.learning.exploration import Explorer
from dreamavoid_gym.learning.order import Order
from dreamavoid_gym.seeds import learning_seeds
from dreamavoid_gym.settings import Settings
from dreamavoid_gym.wrapper import DreamAvoidWrapper

KINDS = ("demonstrations", "rollouts", "exploration")


def collect(setup: Setup, order: Order, out: Path, workers: Workers | int | None = None) -> Path:
    """Record the episodes that `out` lacks, and return it. A larger order adds to the same folder."""
    record, seeds = out / "collection.json", {kind: learning_seeds(kind, order.seed) for kind in KINDS}
    if (taken := [kind for kind in KINDS if (out / kind).exists()]) and not record.exists():
        raise DreamAvoidError(f"{out} already has {', '.join(taken)}, which collect writes. Choose another --out.")
    with working(workers) as workers:
        metadata = workers.require(_metadata, setup, order)
        found = survey(setup, seeds["demonstrations"][0], workers)
        settings = {**setup.names, **metadata, "simulator": found.simulator, "seed": order.seed}
        settings |= {"stride": order.stride, "simulator_state": order.simulator_state}
        if order.rollouts or order.explorations:
            folder = setup.checkpoint_folder
            settings |= {"method": order.method, "checkpoint": folder and digest(checkpoint_files(folder))}

        def collector(kind: str, actor: Any) -> Collector:
            kept = order.stride, frozenset([0])
            return Collector(setup, actor, out / kind, *kept, found.simulator, order.simulator_state)

        with sole_writer(out, *KINDS):
            claim_policy(out, [setup], [found])
            claim_folder(record, settings)
            shown = collector("demonstrations", demonstrator)
            played = collector("rollouts", partial(_player, order.method))
            shown.collect_successes(order.demonstrations, seeds["demonstrations"], workers)
            played.collect(seeds["rollouts"][: order.rollouts], workers)
            collector("exploration", _explorer).collect(seeds["exploration"][: order.explorations], workers)
    return out


def _metadata(setup: Setup, order: Order) -> dict[str, Any]:
    if order.rollouts or order.explorations:  # A policy that does not fit is refused before the folder is claimed.
        wrapped(setup, order.method).attach(setup.env)
    return {"fps": setup.env.metadata.get("render_fps"), "robot": setup.env.metadata.get("robot")}


def _player(method: str, setup: Setup, seed: int) -> DreamAvoidWrapper:
    return wrapped(setup, method)


def _explorer(setup: Setup, seed: int) -> Explorer:
    """With a checkpoint it strays only in critical windows, so that fewer episodes end before the contact."""
    settings, when = (setup.checkpoint.settings, "window") if setup.checkpoint else (Settings(), "always")
    return Explorer(setup, seed, settings=settings, deployed=False, when=when, siblings=0)
