"""Turning a played episode into an `Episode`."""

from collections.abc import Callable
from typing import Any

import gymnasium as gym
import numpy as np

from dreamavoid_gym.data.episode import Episode
from dreamavoid_gym.data.labels import step_labels
from dreamavoid_gym.errors import DreamAvoidError
from dreamavoid_gym.evaluation.episode import play
from dreamavoid_gym.learning.exploration import Explorer
from dreamavoid_gym.observation import read_observation
from dreamavoid_gym.wrapper import DreamAvoidWrapper


class Script:
    """The simulator's demonstrator as an actor. It starts at the first call, which comes after the reset."""

    reads_next_images = False

    def __init__(self, simulator: Any, seed: int) -> None:
        self._start = lambda: simulator.demonstrator(seed)
        self._next_action: Callable[[], np.ndarray] | None = None

    def __call__(self, observation: Any) -> np.ndarray:
        self._next_action = self._next_action or self._start()
        return self._next_action()


def record(
    env: gym.Env,
    actor: Script | DreamAvoidWrapper,
    seed: int,
    keeps_images: Callable[[int], bool],
    simulator_state: bool = True,
) -> Episode:
    """Play one episode, keeping images at the chosen steps, at the actor's decisions, and at both ends."""
    states, actions, infos, frames = [], [], [], {}
    plans: dict[int, tuple[np.ndarray, bool]] = {}
    for moment in play(env, actor, seed, keeps_images):
        seen = read_observation(moment.observation)
        states.append(seen.state)
        infos.append(moment.info if simulator_state else {})
        if moment.action is not None:
            actions.append(np.array(moment.action, np.float32))
            if isinstance(actor, DreamAvoidWrapper) and actor.decision and actor.decision.step == moment.step - 1:
                if actor.decision.fallback:
                    raise DreamAvoidError(f"An intervention failed while collecting: {actor.decision.fallback}")
                plans[moment.step - 1] = np.array([moment.action, *actor.plan], np.float32), actor.decision.intervened
        if moment.last and not seen.cameras and hasattr(env.unwrapped, "observe"):
            seen = read_observation(env.unwrapped.observe())
        if moment.step == 0 or moment.last or keeps_images(moment.step) or actor.reads_next_images:
            frames[moment.step] = {name: image.copy() for name, image in seen.cameras.items()}
    if not (np.isfinite(np.array(states)).all() and np.isfinite(np.array(actions)).all()):
        raise DreamAvoidError(f"The episode with seed {seed} has a state or action that is not finite.")
    labels: dict[str, Any] = step_labels(infos, moment.success, moment.terminated)
    labels |= actor.findings(list(plans)) if isinstance(actor, Explorer) else {}
    return Episode(
        seed=seed,
        success=moment.success,
        instruction=seen.instruction,
        states=np.stack(states),
        actions=np.stack(actions),
        frame_steps=np.array(list(frames)),
        images={name: np.stack([frame[name] for frame in frames.values()]) for name in frames[0]},
        plan_steps=np.array(list(plans), int),
        plans=_whole([plan for plan, _ in plans.values()]),
        intervened=np.array([intervened for _, intervened in plans.values()], bool),
        **labels,
    )


def _whole(plans: list[np.ndarray]) -> np.ndarray:
    """Stack plans, repeating the last action of one that a hazard cut short."""
    steps = np.arange(max(map(len, plans), default=0))
    return np.array([plan[np.minimum(steps, len(plan) - 1)] for plan in plans], np.float32)
