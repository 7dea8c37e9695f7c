"""Playing validation seeds, and the paired test that says whether one contender beats another."""

import logging
from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from functools import partial
from pathlib import Path

from scipy.stats import binom
from tqdm import tqdm

from dreamavoid_gym.errors import DreamAvoidError
from dreamavoid_gym.evaluation.outcome import run_episode
from dreamavoid_gym.evaluation.process import Lost
from dreamavoid_gym.evaluation.record import read_record, write_record
from dreamavoid_gym.evaluation.runner import TROUBLE_LIMIT, TROUBLE_SPAN
from dreamavoid_gym.evaluation.setup import Setup
from dreamavoid_gym.evaluation.workers import Workers
from dreamavoid_gym.settings import Settings

Outcomes = dict[int, bool | None]  # By seed; None for a crash.

SIGNIFICANCE = 0.1
BLOCK = 20  # Episodes between two saves, and between two looks at a contest that may be over.

logger = logging.getLogger("dreamavoid")


def sign_test(challenger: Outcomes, holder: Outcomes) -> float:
    """Return the one-sided p that `challenger` is no better, from the seeds where the two differ."""
    pairs = [(won, holder.get(seed)) for seed, won in challenger.items()]
    wins, losses = pairs.count((True, False)), pairs.count((False, True))
    return float(binom.sf(wins - 1, wins + losses, 0.5))


def beats(challenger: Outcomes, holder: Outcomes) -> bool:
    return sign_test(challenger, holder) < SIGNIFICANCE


def successes(outcomes: Outcomes) -> int:
    return list(outcomes.values()).count(True)


@dataclass(frozen=True)
class Contender:
    checkpoint: Path
    settings: Settings
    method: str = "dreamavoid"


@dataclass(frozen=True)
class Arena:
    """Outcomes are kept beside each checkpoint, so nothing is played twice."""

    setup: Setup
    workers: Workers

    def play(self, contender: Contender, seeds: Sequence[int]) -> Outcomes:
        path, key = contender.checkpoint.with_name("validation.json"), repr((contender.method, contender.settings))
        record, setup = read_record(path), replace(self.setup, checkpoint_folder=contender.checkpoint)
        played = record.setdefault(key, {})
        missing = [seed for seed in seeds if str(seed) not in played]
        with tqdm(total=len(missing), desc="validation", unit="episode", leave=False) as bar:
            for block in blocks(missing):
                for seed, outcome in self.workers.run(partial(_play, contender), setup, block):
                    played[str(seed)] = None if isinstance(outcome, Lost) else outcome
                    if isinstance(outcome, Lost):
                        _note_crash(seed, outcome, list(played.values()))
                    bar.update()
                write_record(path, record, indent=None)
        return {seed: played[str(seed)] for seed in seeds}

    def challenge(self, contender: Contender, holder: Outcomes) -> Outcomes | None:
        """Return the contender's outcomes if it beats the holder's. It plays only while it still can."""
        failed = [seed for seed, won in holder.items() if won is False]
        if not beats(dict.fromkeys(failed, True), holder):
            return None
        outcomes = self.play(contender, failed)  # All its wins are among these.
        for block in blocks([seed for seed in holder if seed not in outcomes]):
            if not beats(outcomes, holder):
                return None
            outcomes |= self.play(contender, block)
        return outcomes if beats(outcomes, holder) else None


def blocks(seeds: Sequence[int]) -> list[Sequence[int]]:
    return [seeds[start : start + BLOCK] for start in range(0, len(seeds), BLOCK)]


def _play(contender: Contender, setup: Setup, seed: int) -> bool | Lost:
    result = run_episode(setup, contender.method, seed, None, **asdict(contender.settings))
    return Lost(trouble) if (trouble := result.trouble) else bool(result.success)


def _note_crash(seed: int, lost: Lost, outcomes: list[bool | None]) -> None:
    logger.warning("Leaving out validation seed %d, which crashed:\n%s", seed, lost.reason)
    if outcomes.count(None) >= TROUBLE_LIMIT * max(1, len(outcomes) / TROUBLE_SPAN):
        raise DreamAvoidError(f"Stopped: {outcomes.count(None)} of {len(outcomes)} validation episodes crashed.")
