"""Recording demonstrations and rollouts, one file per seed, skipping those already there."""

import logging
import traceback
import zlib
from collections.abc import Callable
from contextlib import closing
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from zipfile import BadZipFile, ZipFile

from tqdm import tqdm

from dreamavoid_gym.data.episode import Episode
from dreamavoid_gym.errors import DreamAvoidError
from dreamavoid_gym.evaluation.process import Lost
from dreamavoid_gym.evaluation.record import read_record, write_record
from dreamavoid_gym.evaluation.runner import TROUBLE_LIMIT, TROUBLE_SPAN
from dreamavoid_gym.evaluation.setup import Setup
from dreamavoid_gym.evaluation.survey import check_simulator
from dreamavoid_gym.evaluation.workers import Workers, working
from dreamavoid_gym.files import whole
from dreamavoid_gym.learning.recording import Script, record
from dreamavoid_gym.simulator import Demonstrated
from dreamavoid_gym.wrapper import DreamAvoidWrapper

ActorMaker = Callable[[Setup, int], Script | DreamAvoidWrapper]
Recorded = tuple[bool, bytes]  # An episode's success, and its file.

ATTEMPTS_PER_DEMONSTRATION = 50  # GR00T solves SimplerEnv's stack_cube once in 25 tries.

logger = logging.getLogger("dreamavoid")


def demonstrator(setup: Setup, seed: int, replan: int | None = None) -> Script | DreamAvoidWrapper:
    if isinstance(setup.env.unwrapped, Demonstrated):
        return Script(setup.env.unwrapped, seed)
    policy = policy_alone(setup, seed)
    policy.replan = replan or policy.replan  # There is no checkpoint yet to say so.
    return policy


def policy_alone(setup: Setup, seed: int) -> DreamAvoidWrapper:
    return DreamAvoidWrapper(setup.policy, setup.checkpoint, method="base")


def first_evaluator(setup: Setup, seed: int) -> DreamAvoidWrapper:
    """The paper's boundary learning: the optimism of an evaluator that has seen only successes finds the failures."""
    return DreamAvoidWrapper(setup.policy, setup.checkpoint, method="da-vanilla")


@dataclass(frozen=True)
class Collector:
    setup: Setup
    actor: ActorMaker
    folder: Path
    period: int  # Images are kept at these `phases` of every `period` steps.
    phases: frozenset[int]
    simulator: dict[str, str] | None = None  # What each worker's must describe itself as.
    simulator_state: bool = True  # Whether to keep what `info` says besides success.

    def __call__(self, seed: int) -> bool | str:
        """Record one episode in this process. Return whether it succeeded, or the traceback of its crash."""
        return self._keep(seed, self._recorder(self.setup, seed))

    def collect(self, seeds: range, workers: Workers | int | None) -> list[Path]:
        """Return the episodes of `seeds`, less a few that crashed; many crashes are an error."""
        notes = self.folder.with_name(f"{self.folder.name}-left-out.json")
        left_out = read_record(notes).get("seeds", [])
        missing = [seed for seed in seeds if seed not in left_out and not _is_whole(self._path(seed))]
        earlier, successes, crashed = len(seeds) - len(missing), 0, list[int]()
        with working(workers) as workers, closing(workers.run(self._recorder, self.setup, missing)) as ended:
            bar = tqdm(ended, self.folder.name, len(seeds), unit="episode", initial=earlier)
            for count, (seed, recorded) in enumerate(bar, 1):
                outcome = self._keep(seed, recorded)
                successes += outcome is True
                if isinstance(outcome, str):
                    crashed.append(seed)
                    logger.warning("Leaving out seed %d, which crashed:\n%s", seed, outcome)
                    if len(crashed) >= max(TROUBLE_LIMIT, (earlier + count) * TROUBLE_LIMIT / TROUBLE_SPAN):
                        raise DreamAvoidError(f"Stopped: {len(crashed)} of {earlier + count} episodes crashed.")
                bar.set_postfix(success=f"{successes / count:.0%}", refresh=False)
        if crashed:  # They stay out, or a resumed fit would go on with other data than it began with.
            write_record(notes, {"seeds": sorted(left_out + crashed)})
        return [self._path(seed) for seed in seeds if seed not in left_out and seed not in crashed]

    def collect_successes(self, wanted: int, seeds: range, workers: Workers | int | None) -> list[Path]:
        """Return the first `wanted` successes in seed order."""
        seeds, found = seeds[: wanted * ATTEMPTS_PER_DEMONSTRATION], list[Path]()
        tried = 0
        with working(workers) as workers:
            while len(found) < wanted:
                if tried == len(seeds):
                    raise DreamAvoidError(f"Only {len(found)} of {tried} episodes succeeded; training needs {wanted}.")
                expected = round(1.1 * (wanted - len(found)) * (tried + 1) / (len(found) + 1))
                batch = seeds[tried : tried + max(expected, 1)]
                found += [path for path in self.collect(batch, workers) if Episode.load(path, images=False).success]
                tried += len(batch)
        return found[:wanted]

    def _path(self, seed: int) -> Path:
        return self.folder / f"{seed}.npz"

    @property
    def _recorder(self) -> Callable[[Setup, int], Recorded | Lost]:
        return partial(_record, self)

    def _keep(self, seed: int, recorded: Recorded | Lost) -> bool | str:
        if isinstance(recorded, Lost):
            return recorded.reason
        success, content = recorded
        with whole(self._path(seed)) as draft:
            draft.write_bytes(content)
        return success


def _record(plan: Collector, setup: Setup, seed: int) -> Recorded | Lost:
    check_simulator(setup, plan.simulator)
    actor = plan.actor(setup, seed)
    env = actor.attach(setup.env) if isinstance(actor, DreamAvoidWrapper) else setup.env
    try:
        episode = record(env, actor, seed, lambda step: step % plan.period in plan.phases, plan.simulator_state)
    except DreamAvoidError:
        raise
    except Exception:  # A crash teaches nothing about the policy, so it must not become a failure.
        setup.close()
        return Lost(traceback.format_exc())
    return episode.success, episode.to_bytes()


def _is_whole(path: Path) -> bool:
    try:
        with ZipFile(path) as archive:
            return archive.testzip() is None
    except (BadZipFile, EOFError, FileNotFoundError, zlib.error):
        return False
