"""Recording demonstrations and rollouts, one file per seed, skipping those already there."""

import logging
import traceback
from collections.abc import Callable
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from tqdm import tqdm

from dreamavoid_gym.data.episode import Episode
from dreamavoid_gym.errors import DreamAvoidError
from dreamavoid_gym.evaluation.runner import TROUBLE_LIMIT, TROUBLE_SPAN
from dreamavoid_gym.evaluation.setup import Setup
from dreamavoid_gym.evaluation.workers import run_jobs
from dreamavoid_gym.learning.recording import Script, record
from dreamavoid_gym.proposer.prior import Prior
from dreamavoid_gym.proposer.samplers import Sampler, widen
from dreamavoid_gym.simulator import Demonstrated
from dreamavoid_gym.wrapper import DreamAvoidWrapper

ActorMaker = Callable[[Setup, int], Script | DreamAvoidWrapper]

ATTEMPTS_PER_DEMONSTRATION = 20

logger = logging.getLogger("dreamavoid")


def demonstrator(setup: Setup, seed: int) -> Script | DreamAvoidWrapper:
    if isinstance(setup.env.unwrapped, Demonstrated):
        return Script(setup.env.unwrapped, seed)
    return DreamAvoidWrapper(setup.policy, method="base")


def first_evaluator(setup: Setup, seed: int) -> DreamAvoidWrapper:
    """The paper's boundary learning: the optimism of an evaluator that has seen only successes finds the failures."""
    return DreamAvoidWrapper(setup.policy, setup.checkpoint, method="da-vanilla")


def explorer(setup: Setup, seed: int) -> DreamAvoidWrapper:
    """Run one widened candidate at random, so that outcomes owe nothing to what some evaluator already believes."""

    def propose(prior: Prior, count: int, rng: np.random.Generator) -> np.ndarray:
        samples = Sampler("sde", policy.settings.noise_level)(prior, count, rng)
        return widen(samples, samples[0], 1, policy.settings.spread, policy.interface, rng)

    policy = DreamAvoidWrapper(setup.policy, setup.checkpoint, method="random", trigger="window", proposer=propose)
    return policy


@dataclass(frozen=True)
class Collector:
    setup: Setup
    actor: ActorMaker
    folder: Path
    period: int  # Images are kept at these `phases` of every `period` steps.
    phases: frozenset[int]

    def __call__(self, seed: int) -> bool | str:
        """Return whether the episode succeeded, or the traceback of its crash."""
        actor = self.actor(self.setup, seed)
        env = actor.attach(self.setup.env) if isinstance(actor, DreamAvoidWrapper) else self.setup.env
        try:
            episode = record(env, actor, seed, lambda step: step % self.period in self.phases)
        except DreamAvoidError:
            raise
        except Exception:  # A crash teaches nothing about the policy, so it must not become a failure.
            self.setup.close()
            return traceback.format_exc()
        episode.save(self._path(seed))
        return episode.success

    def collect(self, seeds: range, workers: int | None) -> list[Path]:
        """Return the episodes of `seeds`, less a few that crashed; many crashes are an error."""
        missing = [seed for seed in seeds if not self._path(seed).exists()]
        earlier, successes, crashes = len(seeds) - len(missing), 0, 0
        with closing(self.setup), closing(run_jobs(self, missing, workers, self.setup.is_light)) as outcomes:
            bar = tqdm(outcomes, self.folder.name, len(seeds), unit="episode", initial=earlier)
            for count, outcome in enumerate(bar, 1):
                successes += outcome is True
                if isinstance(outcome, str):
                    crashes += 1
                    logger.warning("Leaving out seed %d, which crashed:\n%s", missing[count - 1], outcome)
                    if crashes >= max(TROUBLE_LIMIT, (earlier + count) * TROUBLE_LIMIT / TROUBLE_SPAN):
                        raise DreamAvoidError(f"Stopped: {crashes} of {earlier + count} episodes crashed.")
                bar.set_postfix(success=f"{successes / count:.0%}", refresh=False)
        return list(filter(Path.exists, map(self._path, seeds)))

    def collect_successes(self, wanted: int, seeds: range, workers: int | None) -> list[Path]:
        """Return the first `wanted` successes in seed order."""
        seeds, found = seeds[: wanted * ATTEMPTS_PER_DEMONSTRATION], list[Path]()
        tried = 0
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
