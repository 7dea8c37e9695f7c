from dataclasses import dataclass, field
from pathlib import Path

import pytest

from dreamavoid_gym.learning import tuning
from dreamavoid_gym.learning.validation import Arena, Contender
from dreamavoid_gym.settings import Settings

START = Contender(Path(), Settings(**tuning.NARROW))


@dataclass(frozen=True)
class Scripted(Arena):
    succeeds: object = None
    played: list = field(default_factory=list)

    def play(self, contender, seeds):
        self.played.extend(seeds)
        return {seed: self.succeeds(contender, seed) for seed in seeds}


@pytest.mark.parametrize(
    ("successes", "chosen"),
    [({0: 12, 3: 20, 6: 28}, 6), ({0: 12, 3: 20, 6: 22}, 3), ({0: 22, 3: 10, 6: 5}, 0)],
)
def test_a_search_must_earn_its_place(successes, chosen):
    def width(contender):
        return contender.settings.spread if contender.settings.redraws else 0

    arena = Scripted(None, None, lambda contender, seed: seed < successes[width(contender)])
    best, outcomes = tuning.tune(arena, START, tuning.SEARCHES, range(30))
    assert (width(best), sum(outcomes.values()), len(outcomes)) == (chosen, successes[chosen], 30)


@pytest.mark.parametrize(
    "wanted", [{"margin": 0.1}, {"noise_level": 0.6}, {"early_threshold": 0.005}, {"hazard_score": 0.8}]
)
def test_a_setting_that_helps_is_found(wanted):
    def succeeds(contender, seed):
        return seed % 2 == 0 or wanted.items() <= vars(contender.settings).items()

    best, _ = tuning.tune(Scripted(None, None, succeeds), START, tuning.fine_changes(START.settings), range(30))
    assert best.settings.updated(hazard_share=1.0) == START.settings.updated(**wanted)


def test_a_challenger_that_cannot_win_stops_playing():
    arena = Scripted(None, None, lambda contender, seed: seed % 2 == 0)
    assert arena.challenge(START, {seed: seed >= 10 for seed in range(1000)}) is None
    assert len(arena.played) == 30


@pytest.mark.parametrize(
    ("ours", "episodes", "helps"), [(lambda seed: True, 40, True), (lambda seed: seed % 2, 60, False)]
)
def test_the_verdict_needs_a_clear_gain_and_ends_once_it_has_one(ours, episodes, helps):
    def succeeds(contender, seed):
        return seed % 2 == 0 if contender.method == "base" else bool(ours(seed))

    verdict = tuning.final_verdict(Scripted(None, None, succeeds), START, range(200))
    assert (verdict["episodes"], verdict["beats_base"]) == (episodes, helps)
