"""What `dreamavoid` is compared with. All get its episodes or its simulator budget, so only the method differs."""

import math
from collections.abc import Callable

from dreamavoid_gym.data.episode import Episode
from dreamavoid_gym.learning import collection
from dreamavoid_gym.learning.boundary import BoundaryLoop
from dreamavoid_gym.learning.imitation import Examples, fine_tune
from dreamavoid_gym.learning.train_dreamers import train_last_frame_evaluator, train_progress_evaluator
from dreamavoid_gym.learning.train_survival import train_dreamless
from dreamavoid_gym.learning.workshop import Workshop
from dreamavoid_gym.storage import Model

_VALIDATION_RUNS = 12  # About what the default rounds, tuning and verdict play, in runs over the validation seeds.
# How each is trained, and the model that it builds on.
_EVALUATORS: dict[str, tuple[Callable[..., Model], str]] = {
    "da-abl": (train_progress_evaluator, "da-vanilla"),
    "gpc-rank": (train_last_frame_evaluator, "encoder"),
    "no-dream": (train_dreamless, "dreamavoid"),
}


def train_rival(name: str, shop: Workshop, loop: BoundaryLoop) -> Model:
    if name not in _EVALUATORS:
        return _fine_tuned(shop, loop)
    train, start = _EVALUATORS[name]
    return train(shop.trainer(name), *loop.tables, loop.last_round.models[start], shop.recipe.evaluator_steps)


def _fine_tuned(shop: Workshop, loop: BoundaryLoop) -> Model:
    """Spend the simulator steps of `dreamavoid` on the policy's own rollouts, and imitate the successes."""
    assert shop.policy
    frames, decisions = loop.tables
    budget = int(decisions.lasts[frames.episode[decisions.frame] >= loop.first_rollout_row].sum())
    lengths = [len(Episode.load(path, images=False).actions) for path in loop.base_episodes]
    count = math.ceil(budget * len(lengths) / sum(lengths)) + _VALIDATION_RUNS * shop.recipe.validations
    seeds = shop.seeds("rollouts")[shop.recipe.rollouts :][:count]
    paths = shop.roll_out(loop.champion.contender.checkpoint, collection.policy_alone, "fine-tuning", seeds)
    successes = [path for path in paths if Episode.load(path, images=False).success]
    examples = Examples.read(loop.demonstrations + successes, shop.policy.interface)
    return fine_tune(shop.trainer("fine-tuned"), shop.policy, examples, math.ceil(shop.recipe.policy_steps / 2))
