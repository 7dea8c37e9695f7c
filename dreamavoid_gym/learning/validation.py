"""Deciding on validation seeds how far `dreamavoid` may stray from the policy's own samples.

A wide search finds the chunks that the policy would never draw, and also every error of a weak evaluator.
So it is allowed only where it is seen to help.
"""

import sys
from collections.abc import Callable
from typing import Any

from scipy.stats import binomtest

from dreamavoid_gym.settings import Settings

Outcomes = list[bool | None]  # By seed; None for a crash.

SEARCHES: dict[str, dict[str, Any]] = {"no redraws": {"redraws": 0}, "narrow": {"spread": 2.0}, "wide": {}}
SIGNIFICANCE = 0.1


def beats(challenger: Outcomes, holder: Outcomes) -> bool:
    """A one-sided sign test on the seeds where the two differ."""
    pairs = list(zip(challenger, holder, strict=True))
    wins, losses = pairs.count((True, False)), pairs.count((False, True))
    return wins > losses and binomtest(wins, wins + losses, alternative="greater").pvalue < SIGNIFICANCE


def choose_search(settings: Settings, run: Callable[[str, str, Settings], Outcomes]) -> tuple[Settings, dict[str, Any]]:
    """Return the settings of the best search that clearly beats making no redraws, if any, and the evidence.

    `run(name, method, settings)` plays the validation seeds.
    """
    outcomes = {name: run(name, "dreamavoid", settings.updated(**changes)) for name, changes in SEARCHES.items()}
    outcomes["base"] = run("base", "base", settings)
    successes = {name: row.count(True) for name, row in outcomes.items()}
    cautious, *bolder = SEARCHES
    proven = [name for name in bolder if beats(outcomes[name], outcomes[cautious])]
    chosen = max(proven, key=successes.__getitem__, default=cautious)
    helps = beats(outcomes[chosen], outcomes["base"])
    episodes = len(outcomes["base"])
    verdict = "" if helps else " It does not clearly beat base; more --explorations may help."
    print(f"Validation successes of {episodes}: {successes}. dreamavoid will use: {chosen}.{verdict}", file=sys.stderr)
    evidence = {"episodes": episodes, "successes": successes, "chosen": chosen, "beats_base": bool(helps)}
    return settings.updated(**SEARCHES[chosen]), evidence
