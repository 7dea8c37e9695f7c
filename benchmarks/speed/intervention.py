"""A whole intervention, trigger and evaluator included, over one ordinary call of full-size π0.5."""

from functools import partial
from typing import Any

import torch

from benchmarks.speed import full_size
from benchmarks.stopwatch import median_ms
from dreamavoid_gym import DreamAvoidError, DreamAvoidWrapper, adapt

REPEATS = 21 if torch.cuda.is_available() else 3


@torch.no_grad()
def measure() -> dict[str, float]:
    """The plain names are for the paper's robot (50 actions, 8 candidates), and `short_` for its LIBERO (10, 4)."""
    policy, processors = full_size.pi05()
    long, short = _time(policy, processors, 50, 8), _time(policy, processors, 10, 4)
    return long | {f"short_{name}": value for name, value in short.items()}


def _time(policy: Any, processors: tuple[Any, Any], horizon: int, candidates: int) -> dict[str, float]:
    policy.config.chunk_size = policy.config.n_action_steps = horizon
    adapter = adapt(policy, processors=processors)
    base = DreamAvoidWrapper(adapter, method="base")
    # The dearest case: the trigger runs and fires, and every redraw is used.
    wrapped = DreamAvoidWrapper(
        adapter, full_size.checkpoint(horizon), candidates=candidates, threshold=0, safe_score=2
    )

    ordinary = partial(full_size.ordinary_call, policy, processors)

    def intervention(seen: dict[str, Any]) -> None:
        wrapped.reset(seed=0)
        decision = wrapped.infer(seen)["dreamavoid"]
        if not (decision["trigger"] and decision["intervened"]):
            raise DreamAvoidError(f"No intervention was timed: {decision}")

    warm_up, *scenes = map(full_size.observation, range(REPEATS + 1))
    median_ms([warm_up], ordinary, intervention)
    call, whole, own = median_ms(scenes, ordinary, intervention, base.infer)
    (separate,) = median_ms(scenes[:1], lambda seen: list(map(ordinary, [seen] * candidates)))
    return {
        "ratio": whole / call,
        "over_adapter_call": whole / own,
        "call_per_candidate": separate / call,
        "policy_call_ms": call,
        "intervention_ms": whole,
    }
