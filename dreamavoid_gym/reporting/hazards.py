"""The failure audit of the paper's appendix C.3.3: did the evaluator know that the last chunk was bad?"""

from collections import Counter
from collections.abc import Iterable
from typing import Any

from dreamavoid_gym.evaluation.results import EpisodeResult
from dreamavoid_gym.methods import LEARNED_SELECTORS, PRESETS
from dreamavoid_gym.reporting.statistics import wilson_interval

_UNFLAGGED_CHANCE = 0.5  # The threshold for results from before decisions had a `hazard` flag.


def audit_episode(result: EpisodeResult) -> dict[str, int]:
    """Return what the episode adds to its method's counts: nothing after a crash, or without a learned evaluator."""
    preset = PRESETS.get(result.method)
    if not (preset and preset.selector in LEARNED_SELECTORS and result.decisions) or result.success is None:
        return {}
    flags = [_is_flagged(decision, preset.redraws) for decision in result.decisions if _is_scored(decision)]
    if result.success:
        return {"successes": 1, "last_flagged": sum(flags[-1:]), "any_flagged": int(any(flags))}
    timely = _is_scored(result.decisions[-1])
    return {"failures": 1, "audited": int(timely), "recognised": int(timely and flags[-1])}


def _is_scored(decision: dict[str, Any]) -> bool:
    return decision.get("chosen") is not None


def _is_flagged(decision: dict[str, Any], scores_are_chances: bool) -> bool:
    if scores_are_chances and "hazard" in decision:
        return bool(decision["hazard"])
    return bool(decision["scores"][decision["chosen"]] < (_UNFLAGGED_CHANCE if scores_are_chances else 0))


def hazard_figures(method: str, counts: Iterable[Counter[str]]) -> dict[str, Any] | None:
    total = sum(counts, Counter[str]())
    if not total:
        return None
    audited, recognised, successes = total["audited"], total["recognised"], total["successes"]
    return {
        "flagged_by": "hazard flag" if PRESETS[method].redraws else "score < 0",
        "failures": total["failures"],
        "untimely": total["failures"] - audited,
        "audited": audited,
        "recognised": recognised,
        "optimistic": audited - recognised,
        "recall": recognised / audited if audited else None,
        "recall_ci": list(wilson_interval(recognised, audited)),
        "successes": successes,
        "last_flagged": total["last_flagged"],
        "any_flagged": total["any_flagged"],
        "false_alarm_rate": total["last_flagged"] / successes if successes else None,
        "any_alarm_rate": total["any_flagged"] / successes if successes else None,
    }
