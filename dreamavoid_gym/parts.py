"""From a method's row, a checkpoint and a user's replacements to the objects that the decision loop calls."""

import math
import warnings
from collections.abc import Callable, Collection
from dataclasses import dataclass
from typing import Any

import numpy as np

from dreamavoid_gym.checkpoint import Checkpoint
from dreamavoid_gym.errors import DreamAvoidError
from dreamavoid_gym.evaluator.untrained import Selector, consensus_scores, random_scores
from dreamavoid_gym.interface import Interface
from dreamavoid_gym.methods import LEARNED_SELECTORS, Method, check_name
from dreamavoid_gym.policies.loading import as_policy, load_policy
from dreamavoid_gym.proposer.dynamics import SAMPLERS
from dreamavoid_gym.proposer.prior import Prior
from dreamavoid_gym.proposer.protocol import Policy
from dreamavoid_gym.proposer.samplers import Proposer, Sampler
from dreamavoid_gym.settings import Settings
from dreamavoid_gym.situation import Situation
from dreamavoid_gym.trigger.history import FrameHistory
from dreamavoid_gym.trigger.scheduler import StageScheduler

Trigger = Callable[[Situation], Any]  # Returns one score in [0, 1] per stage.

SCHEDULES = ("never", "once", "window", "always")
_FOR_EVER = 2**62


@dataclass(frozen=True)
class Timing:
    """When to intervene. It makes the two objects that hold an episode's trigger state."""

    score: Trigger | None
    threshold: float = 0.0
    window: int = 1
    early: float = math.inf
    frames: int = 1
    stride: int = 1

    def new_scheduler(self) -> StageScheduler:
        return StageScheduler(self.threshold, self.window, self.early)

    def new_history(self, checkpoint: Checkpoint | None) -> FrameHistory:
        return FrameHistory(checkpoint.encoder if checkpoint else None, self.frames, self.stride)


def resolve_replan(policy: Policy, interface: Interface | None) -> int | None:
    own = policy.replan
    if own is not None and own < 1:
        raise DreamAvoidError(f"A policy's replan must be at least 1, not {own}.")
    if interface is None:
        return own or getattr(policy, "default_replan", None)
    interface.check_replan(own)
    return interface.replan


def resolve_policy(policy: Any, method: Method, checkpoint: Checkpoint | None) -> Policy:
    if method.policy:
        return _stored(_needed(checkpoint, f"the {method.policy} policy").policies, "policies", method.policy)
    if isinstance(policy, str):
        return load_policy(policy, checkpoint.folder if checkpoint else None)
    return as_policy(policy)


def stands_aside(method: Method, checkpoint: Checkpoint | None) -> bool:
    """Say whether validation saw no gain from this method, and warn if so."""
    if method.selector != "dreamavoid" or checkpoint is None or (checkpoint.beats_base and not checkpoint.doubt):
        return False
    reason = checkpoint.doubt or (
        f"In validation, {checkpoint.folder} did not beat the policy alone, so dreamavoid leaves the policy alone. "
        "Train with more --explorations."
    )
    warnings.warn(f'{reason} Pass trigger="window" to intervene all the same.', stacklevel=3)
    return True


def resolve_trigger(
    trigger: str | Trigger | None, method: Method, checkpoint: Checkpoint | None, settings: Settings
) -> Timing:
    if callable(trigger):
        schedule = "once" if method.trigger == "once" else "window"
    else:
        schedule = check_name("trigger", method.trigger if trigger is None else trigger, SCHEDULES)
    if schedule == "never":
        return Timing(None)
    if schedule == "always":
        return Timing(lambda situation: 1.0, window=_FOR_EVER)
    window, early = (1, math.inf) if schedule == "once" else (settings.window_steps, settings.early_threshold)
    if callable(trigger):
        return Timing(trigger, settings.threshold, window)
    model = _needed(checkpoint, "the learned trigger").trigger
    return Timing(model.score, settings.threshold, window, early, model.config["frames"], model.config["stride"])


def resolve_proposer(
    proposer: str | Proposer | None, method: Method, settings: Settings, available: Collection[str]
) -> tuple[str, Proposer]:
    """Return the proposer and the name that results give it: a black box's samples are never called SDE."""
    if not callable(proposer):
        name = check_name("proposer", method.proposer if proposer is None else proposer, SAMPLERS)
        name = name if name in available else "ode"
        return name, Sampler(name, settings.noise_level, method.with_base)

    def led_by_base(prior: Prior, count: int, rng: np.random.Generator) -> np.ndarray:
        return np.stack([prior.base, *proposer(prior, count - 1, rng)])

    return "custom", led_by_base if method.with_base else proposer


def resolve_selector(
    selector: str | Selector | None, method: Method, checkpoint: Checkpoint | None, oracle: Selector
) -> tuple[Selector, bool]:
    """Return the selector, and whether to redraw: only a chance of success can say that all candidates look bad."""
    if callable(selector):
        return selector, method.redraws and getattr(selector, "scores_are_chances", False)
    untrained = {"random": random_scores, "consensus": consensus_scores, "oracle": oracle}
    name = check_name("selector", method.selector if selector is None else selector, [*untrained, *LEARNED_SELECTORS])
    if name in untrained:
        return untrained[name], False
    evaluator = _stored(_needed(checkpoint, f"the {name} evaluator").evaluators, "evaluators", name)
    return evaluator.score, method.redraws and getattr(evaluator, "scores_are_chances", False)


def _stored(models: dict[str, Any], kind: str, name: str) -> Any:
    if name not in models:
        raise DreamAvoidError(
            f"The checkpoint has the {kind} {list(models)}, but not {name}. Training learns those named by --rivals."
        )
    return models[name]


def _needed(checkpoint: Checkpoint | None, part: str) -> Checkpoint:
    if checkpoint is None:
        raise DreamAvoidError(
            f"This method uses {part}, so it needs a checkpoint from `dreamavoid train`. "
            "The methods base and consensus need none."
        )
    return checkpoint
