"""What episodes that were not trained on say of a checkpoint. With no environment, it is all the evidence there is."""

from collections.abc import Callable
from typing import Any

import numpy as np
import torch
from scipy.stats import mannwhitneyu
from torch import Tensor

from dreamavoid_gym.evaluator.survival import SurvivalEvaluator
from dreamavoid_gym.learning.offline.corpus import Take
from dreamavoid_gym.learning.offline.episodes import next_frames
from dreamavoid_gym.learning.offline.study import Study
from dreamavoid_gym.learning.tables import Tables
from dreamavoid_gym.learning.train_perception import perceive
from dreamavoid_gym.learning.train_trigger import poll
from dreamavoid_gym.trigger.detection import Detection, best_threshold
from dreamavoid_gym.trigger.model import TriggerModel

Watch = Callable[[Take, Tables], Tensor]  # For an evaluator that knows a chunk by its video.

LEAST_AUC, SIGNIFICANCE = 0.75, 0.01
_ADVICE = (
    "so dreamavoid leaves the policy alone. Rollouts of the policy, with its failures, teach it what to avoid: "
    "record {} and add them to --data."
)


def judge_trigger(trigger: TriggerModel, study: Study) -> dict[str, float]:
    """Return the best threshold, and the precision and recall there."""
    takes = study.corpus.held_out
    (frames, decisions), reader = study.for_trigger(takes)
    owners, polls = frames.episode[decisions.frame], []
    for take, first_row in zip(takes, frames.episode.unique(), strict=True):
        due = next_frames(take, np.arange(0, take.recording.length, trigger.interface.replan))
        polled = (owners == first_row) & torch.isin(frames.step[decisions.frame], torch.from_numpy(due))
        polls += poll(trigger, frames, decisions.where(polled))
    threshold = best_threshold(polls, reader.lead)
    found = Detection.of(polls, threshold, reader.lead)
    return {"threshold": threshold, "precision": found.precision, "recall": found.recall}


def judge_evaluator(evaluator: SurvivalEvaluator, study: Study, watch: Watch | None = None) -> dict[str, float] | None:
    """Return how often a success's worst chunk scores above a failure's (the AUC), and the p of that by chance."""
    scores: dict[bool, list[float]] = {True: [], False: []}
    for take in study.corpus.held_out:
        scores[take.labels.success] += _worst_score(evaluator, study, take, watch)
    if not all(scores.values()):
        return None
    wins, p = mannwhitneyu(scores[True], scores[False], alternative="greater")
    counts = {"successes": len(scores[True]), "failures": len(scores[False])}
    return {"auc": float(wins) / (len(scores[True]) * len(scores[False])), "p": float(p), **counts}


def doubt(ranking: dict[str, float] | None, has_failures: bool) -> str:
    """Return why `dreamavoid` must not act, or nothing. A search would exploit the errors of a weak evaluator."""
    if not has_failures:
        return "Its recordings hold no failure, " + _ADVICE.format("a few hundred")
    if ranking and ranking["auc"] >= LEAST_AUC and ranking["p"] < SIGNIFICANCE:
        return ""
    return "Its evaluator did not clearly tell held-out failures from successes, " + _ADVICE.format("more")


def summary(evidence: dict[str, Any]) -> str:
    trigger, ranking = evidence["trigger"], evidence["ranking"]
    lines = [
        f"On {evidence['held_out']} held-out episodes, the trigger has precision {trigger['precision']:.2f} and "
        f"recall {trigger['recall']:.2f} at a threshold of {trigger['threshold']:g}."
    ]
    if ranking:
        lines.append(
            f"The evaluator ranks a success above a failure in {ranking['auc']:.0%} of pairs (p = {ranking['p']:.2g})."
        )
    unmet = "It has not met base. Compare the two with `dreamavoid eval`, or on the robot, before relying on it."
    return "\n".join(filter(None, [*lines, f"The checkpoint is written. {evidence['doubt']}".strip(), unmet]))


@torch.no_grad()
def _worst_score(evaluator: SurvivalEvaluator, study: Study, take: Take, watch: Watch | None) -> list[float]:
    frames, decisions = study.for_perception([take])
    # Just before its end, an episode's outcome is plain to see and too late to change.
    decisions = decisions.where(decisions.ends_in > evaluator.interface.replan / 2)
    if not len(decisions.frame):
        return []
    states = frames.state[decisions.frame]
    motion = watch(take, (frames, decisions)) if watch else evaluator.motion(states, decisions.chunk)
    return [float(evaluator.logits(perceive(evaluator, frames, decisions.frame), motion).mean(dim=1).min())]
