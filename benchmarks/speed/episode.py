"""All the inference of a wrapped episode with full-size π0.5, over that of the bare policy (the paper's Table 8)."""

import time
from dataclasses import replace

import numpy as np
import torch

from benchmarks.speed import full_size
from dreamavoid_gym import DreamAvoidError, DreamAvoidWrapper, adapt
from dreamavoid_gym.situation import Situation
from dreamavoid_gym.trigger.model import TriggerModel

FRAMES, REPLAN = 400, 50
ONSETS = [150, 350]  # The second is the last decision, so the trigger runs at every one.


class _Scripted(TriggerModel):
    """Does all the trigger's work, but its weights are random, so it fires by the clock."""

    def score(self, situation: Situation) -> np.ndarray:
        super().score(situation)
        return situation.step >= np.array(ONSETS)


@torch.no_grad()
def measure() -> dict[str, float]:
    policy, processors = full_size.pi05()
    policy.config.chunk_size = policy.config.n_action_steps = REPLAN
    checkpoint = full_size.checkpoint(REPLAN)
    trigger = _Scripted(checkpoint.interface, **checkpoint.trigger.config | {"stages": len(ONSETS)}).eval()
    adapter = adapt(policy, processors=processors)
    # No chunk is ever safe enough, so every redraw is used.
    wrapped = DreamAvoidWrapper(adapter, replace(checkpoint, trigger=trigger), window_steps=1, safe_score=2)

    warm_up = full_size.observation(FRAMES)  # A GPU loads each kernel on its first use.
    full_size.ordinary_call(policy, processors, warm_up)
    DreamAvoidWrapper(adapter, checkpoint, threshold=0, safe_score=2).infer(warm_up)

    wrapped.reset(seed=0)
    bare, ours, decisions = 0.0, 0.0, []
    for step in range(FRAMES):
        seen, started = full_size.observation(step), time.perf_counter()
        wrapped(seen)
        ours += (between := time.perf_counter()) - started
        if wrapped.decision and wrapped.decision.step == step:
            full_size.ordinary_call(policy, processors, seen)
            bare += time.perf_counter() - between
            decisions.append(wrapped.decision)
    if [one.step for one in decisions if one.intervened] != ONSETS or not all(one.trigger for one in decisions):
        raise DreamAvoidError(f"The episode did not go as planned: {decisions}")
    return {"ratio": ours / bare, "wrapped_seconds": ours, "base_seconds": bare, "decisions": len(decisions)}
