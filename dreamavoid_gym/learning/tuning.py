"""Doing no harm: a setting changes only if that clearly helps, and a checkpoint acts only if it clearly beats `base`.

A wide search finds the chunks that the policy would never draw, and also every error of a weak evaluator.
"""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from dreamavoid_gym.evaluation.episode import MAX_STEPS
from dreamavoid_gym.learning.validation import Arena, Contender, Outcomes, beats, blocks, sign_test, successes
from dreamavoid_gym.settings import Settings

Changes = Sequence[dict[str, Any]]

NARROW = {"redraws": 4, "spread": 3.0}
SEARCHES: Changes = ({"redraws": 4, "spread": 6.0}, NARROW, {"redraws": 0})
THROUGHOUT = {"early_threshold": 0.0, "window_steps": MAX_STEPS}  # A window that is open from start to end.
_BEYOND_DOUBT = 1e-4
_PATIENCE = 60  # Episodes after which the verdict gives up on a checkpoint that is not ahead.


def noise_changes(settings: Settings) -> Changes:
    return {"noise_level": settings.noise_level * 2}, {"noise_level": settings.noise_level / 2}


def fine_changes(settings: Settings) -> Changes:
    return (
        {"early_threshold": settings.early_threshold / 10},
        {"early_threshold": settings.early_threshold * 10},
        {"margin": 0.03},
        {"margin": 0.1},
        {"safe_score": 0.9},
        *noise_changes(settings),
        {"hazard_score": 0.5, "hazard_share": 0.33},
        {"hazard_score": 0.8, "hazard_share": 0.33},
    )


def tune(arena: Arena, holder: Contender, changes: Changes, seeds: Sequence[int]) -> tuple[Contender, Outcomes]:
    """Try each change in turn, and keep those that beat the best so far."""
    outcomes = arena.play(holder, seeds)
    for change in changes:
        challenger = replace(holder, settings=holder.settings.updated(**change))
        if better := arena.challenge(challenger, outcomes):
            holder, outcomes = challenger, better
    return holder, outcomes


def verdict(ours: Outcomes, base: Outcomes) -> dict[str, Any]:
    counts = {"base": successes(base), "dreamavoid": successes(ours)}
    return {"episodes": len(ours), "successes": counts, "beats_base": beats(ours, base)}


def final_verdict(arena: Arena, contender: Contender, fresh_seeds: Sequence[int]) -> dict[str, Any]:
    """The best of many contenders looks better than it is on the seeds that chose it, so it meets `base` on others."""
    ours, base = Outcomes(), Outcomes()
    for block in blocks(fresh_seeds):
        ours |= arena.play(contender, block)
        base |= arena.play(replace(contender, method="base"), block)
        hopeless = len(ours) >= _PATIENCE and successes(ours) <= successes(base)
        if hopeless or sign_test(ours, base) < _BEYOND_DOUBT:
            break
    return verdict(ours, base)
