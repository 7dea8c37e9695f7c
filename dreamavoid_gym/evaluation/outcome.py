"""One test episode, played and summed up as its result."""

import traceback
from dataclasses import replace
from typing import Any

import numpy as np

from dreamavoid_gym.decision import Decision
from dreamavoid_gym.errors import DreamAvoidError
from dreamavoid_gym.evaluation.episode import Moment, play
from dreamavoid_gym.evaluation.results import EpisodeResult
from dreamavoid_gym.evaluation.run_record import wrapped
from dreamavoid_gym.evaluation.setup import Setup
from dreamavoid_gym.evaluation.shortlists import Shortlists, shortlist
from dreamavoid_gym.wrapper import DreamAvoidWrapper


def run_episode(
    setup: Setup,
    method: str,
    seed: int,
    actions: list[np.ndarray] | None = None,
    shortlists: Shortlists | None = None,
    **options: Any,
) -> EpisodeResult:
    """Play one episode in this process, adding what it does to `actions` and what it weighs to `shortlists`."""
    policy = wrapped(setup, method, **options)
    labels = EpisodeResult(setup.task.name, method, seed, None, privileged=policy.oracle is not None)
    decisions = []
    try:
        for moment in play(policy.attach(setup.env), policy, seed):
            if actions is not None and moment.action is not None:
                actions.append(np.array(moment.action))
            if moment.info["dreamavoid"]["replanned"] and policy.decision:
                decisions.append(policy.decision)
                if shortlists is not None and policy.decision.intervened and policy.choice:
                    shortlists[str(policy.decision.step)] = shortlist(policy.choice, policy.replan)
    except DreamAvoidError:
        raise
    except Exception:  # Counted apart and retried on resume; never a failure of the policy.
        setup.close()
        return replace(labels, error=traceback.format_exc())
    return summed_up(labels, policy, decisions, moment)


def summed_up(
    labels: EpisodeResult, policy: DreamAvoidWrapper, decisions: list[Decision], moment: Moment
) -> EpisodeResult:
    interventions = [decision for decision in decisions if decision.intervened]
    return replace(
        labels,
        success=moment.success,
        steps=moment.step,
        interventions=len(interventions),
        intervention_seconds=sum((decision.seconds for decision in interventions), 0.0),
        fallbacks=sum(decision.fallback is not None for decision in decisions),
        proposer=policy.proposer_name if interventions else None,
        decisions=[decision.as_dict() for decision in decisions],
    )
