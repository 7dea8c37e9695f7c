"""Working out a task's `Interface` from its environment, its policy and its demonstrations."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch
from gymnasium.spaces import Box

from dreamavoid_gym.data.episode import Episode
from dreamavoid_gym.errors import DreamAvoidError, MismatchError
from dreamavoid_gym.evaluation.setup import Setup
from dreamavoid_gym.interface import Interface
from dreamavoid_gym.learning.recipe import Recipe
from dreamavoid_gym.observation import read_observation
from dreamavoid_gym.parts import resolve_replan
from dreamavoid_gym.policies.loading import SMALL
from dreamavoid_gym.simulator import Demonstrated
from dreamavoid_gym.wrapper import DreamAvoidWrapper

_NO_LIMIT = float(np.finfo(np.float32).max)  # JSON has no infinity.


@torch.no_grad()
def probe(setup: Setup, recipe: Recipe, seed: int) -> Interface:
    """Refuse what cannot be trained before any episode is recorded. `absolute_actions` is left false."""
    raw, _ = setup.env.reset(seed=seed)
    seen, space = read_observation(raw), setup.env.action_space
    if not (isinstance(space, Box) and len(space.shape) == 1):
        raise DreamAvoidError(f"Actions must be vectors of numbers; {setup.task.env_id} takes {space}.")
    if not seen.cameras:
        raise DreamAvoidError(
            f"Training needs at least one camera; {setup.task.env_id} observes no RGB image. Ask for one with an "
            "option, as in --env 'ID?obs_type=pixels', or add `env.render()` to the observation."
        )
    horizon, replan = recipe.proposal(setup.task.proposal).horizon, recipe.replan
    if setup.policy_spec != SMALL:
        if "fine-tuned" in recipe.rival_names():
            raise DreamAvoidError(f"Only the small policy can be fine-tuned here, not {setup.policy_spec}.")
        horizon, action_dim = DreamAvoidWrapper(setup.policy, method="base").infer(raw)["actions"].shape
        if action_dim != space.shape[0]:
            raise MismatchError(f"The policy gives actions of size {action_dim}, but the environment takes {space}.")
        if replan and setup.policy.replan not in (None, replan):
            raise MismatchError(f"--replan is {replan}, but the policy replans every {setup.policy.replan} steps.")
        replan = replan or resolve_replan(setup.policy, None)
    elif not isinstance(setup.env.unwrapped, Demonstrated):
        raise DreamAvoidError(
            f"The small policy learns from a scripted demonstrator; {setup.task.env_id} has none. "
            "Name a policy of your own with --policy."
        )
    replan = replan or horizon
    if replan > horizon or replan % (recipe.trigger_stride or replan):
        raise MismatchError(
            f"The replanning interval ({replan}) must be at most the horizon ({horizon}), "
            f"and a multiple of any --trigger-stride ({recipe.trigger_stride})."
        )
    low, high = (np.clip(bound, -_NO_LIMIT, _NO_LIMIT).tolist() for bound in (space.low, space.high))
    cameras = {name: list(image.shape[:2]) for name, image in seen.cameras.items()}
    return Interface(cameras, len(seen.state), low, high, horizon, replan, absolute_actions=False)


def metadata_of(setup: Setup, _: None = None) -> dict[str, Any]:
    """Return what training reads of the environment's metadata, in a form that a worker can send."""
    return {key: setup.env.metadata.get(key) for key in ("render_fps", "robot")}


def actions_are_absolute(demonstrations: Sequence[Path]) -> bool:
    episodes = [Episode.load(path, images=False) for path in demonstrations]
    states = np.concatenate([episode.states[:-1] for episode in episodes])
    return are_targets(states, np.concatenate([episode.actions for episode in episodes]))


def are_targets(states: np.ndarray, actions: np.ndarray) -> bool:
    """Say whether actions are targets for the state: subtracting it then leaves far less variance."""
    return states.shape == actions.shape and bool((actions - states).var(axis=0).sum() < actions.var(axis=0).sum() / 2)
