"""Boundary learning: each round deploys the best model, collects, labels, retrains, validates and keeps the better."""

import copy
import math
import sys
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

from dreamavoid_gym.data.episode import Episode
from dreamavoid_gym.evaluator.survival import SurvivalEvaluator
from dreamavoid_gym.learning import collection, tuning
from dreamavoid_gym.learning.experience import Reader
from dreamavoid_gym.learning.exploration import Explorer
from dreamavoid_gym.learning.tables import Tables
from dreamavoid_gym.learning.train_pace import only_time_runs_out, train_pace
from dreamavoid_gym.learning.train_perception import fit_units, train_perception, train_perception_in_hindsight
from dreamavoid_gym.learning.train_survival import train_dream_and_judges
from dreamavoid_gym.learning.train_trigger import poll, train_trigger
from dreamavoid_gym.learning.validation import Arena, Contender, Outcomes, beats, successes
from dreamavoid_gym.learning.workshop import Workshop
from dreamavoid_gym.storage import Model
from dreamavoid_gym.trigger.detection import best_threshold

LEAST_TRIGGERED = 0.2  # Share of the rollouts.


@dataclass(frozen=True)
class Champion:
    models: dict[str, Model]
    contender: Contender
    outcomes: Outcomes  # On the validation seeds.


class BoundaryLoop:
    """It starts as the paper does, with rollouts of an evaluator that has seen only successes."""

    def __init__(
        self, shop: Workshop, reader: Reader, demonstrations: list[Path], taught: Tables, first: Champion
    ) -> None:
        self._shop, self._reader, self._arena = shop, reader, Arena(shop.setup, shop.workers)
        self.demonstrations, self._seeds = demonstrations, shop.seeds("validation")[: shop.recipe.validations]
        alone = shop.roll_out(first.contender.checkpoint, collection.policy_alone, "validation", self._seeds, False)
        self._base: Outcomes = {int(path.stem): Episode.load(path, images=False).success for path in alone}
        self._held_out = reader.read(alone)
        self._in_hindsight = not reader.load(demonstrations[0], images=False).geometry.shape[1]
        self._latest: SurvivalEvaluator | None = None
        self.champion, self.tables, self.base_episodes = first, taught, alone
        self.last_round = first  # The champion before `_pacer` may replace it.
        self.first_rollout_row = len(taught[0].step)

    def run(self) -> dict[str, Any]:
        """Leave the best model in `champion` and every episode in `tables`, and return the evidence for it."""
        shop, recipe, history = self._shop, self._shop.recipe, []
        seeds = shop.seeds("rollouts")[: recipe.rollouts]
        episodes = shop.roll_out(self.champion.contender.checkpoint, collection.first_evaluator, "rollouts", seeds)
        when, done, played = "window", recipe.rollouts, list[Path]()
        if recipe.round_totals()[0] > done and _trigger_is_blind(episodes):  # Else it relearns before any exploring.
            when = "always"
        for total in recipe.round_totals():
            episodes += self._explore(slice(done - recipe.rollouts, total - recipe.rollouts), when)
            self.tables = self._reader.read(episodes, self.tables)
            challenger = self._validated(total, self._retrained(total))
            # Only a clear loss outweighs having seen more episodes.
            kept = not beats(self.champion.outcomes, challenger.outcomes)
            self.champion = challenger if kept else self.champion
            history.append({"rollouts": total, "successes": successes(challenger.outcomes), "kept": kept})
            self._announce(total, challenger, kept)
            played, episodes, when, done = played + episodes, [], "window", total
        self.last_round = self.champion
        pacer = self._pacer(played)
        best, changes = (pacer, tuning.noise_changes) if pacer else (self.champion, tuning.fine_changes)
        tuned, outcomes = tuning.tune(self._arena, best.contender, changes(best.contender.settings), self._seeds)
        self.champion = Champion(best.models, tuned, outcomes)
        fresh_seeds = shop.seeds("validation")[recipe.validations :][: recipe.verdicts]
        return tuning.final_verdict(self._arena, tuned, fresh_seeds) | {"rounds": history}

    def _explore(self, part: slice, when: str) -> list[Path]:
        recipe, best = self._shop.recipe, self.champion.contender
        deployed, siblings = beats(self.champion.outcomes, self._base), recipe.siblings * recipe.simulator_state
        actor = partial(Explorer, settings=best.settings, deployed=deployed, when=when, siblings=siblings)
        return self._shop.roll_out(best.checkpoint, actor, "exploration", self._shop.seeds("exploration")[part])

    def _retrained(self, total: int) -> dict[str, Model]:
        shop, recipe, frames, encoder = self._shop, self._shop.recipe, self.tables[0], self._reader.encoder
        totals = recipe.round_totals()
        effort = math.sqrt(total / totals[-1])  # A few episodes are soon learned, and then only memorised.
        trigger = train_trigger(shop.trainer(f"trigger-{total}"), frames, self._reader, recipe.trigger_steps)
        trainer = shop.trainer(f"dreamavoid-{total}")
        evaluator = SurvivalEvaluator(
            encoder.interface, encoder.size, frames.geometry.shape[1], memory=True, by_sight=self._reader.tool_space
        )
        if self._latest:  # Perception is the costly part, so it goes on from round to round.
            evaluator.perception, evaluator.focus = copy.deepcopy(self._latest.perception), self._latest.focus
        else:
            fit_units(evaluator, frames, self._reader, [self._reader.load(one, False) for one in self.demonstrations])
        share = math.sqrt(total) / sum(map(math.sqrt, totals))
        teach = train_perception_in_hindsight if self._in_hindsight else train_perception
        teach(trainer, evaluator, frames, math.ceil(share * recipe.perception_steps))
        train_dream_and_judges(trainer, evaluator, *self.tables, math.ceil(effort * recipe.evaluator_steps))
        self._latest = evaluator
        return self.champion.models | {"trigger": trigger, "dreamavoid": evaluator}

    def _validated(self, total: int, models: dict[str, Any]) -> Champion:
        threshold = best_threshold(poll(models["trigger"], *self._held_out), self._reader.lead)
        settings = replace(self.champion.contender.settings, threshold=threshold)
        entrant = Contender(self._shop.draft(f"round-{total}", models, settings), settings)
        return Champion(models, *tuning.tune(self._arena, entrant, tuning.SEARCHES, self._seeds))

    def _pacer(self, played: list[Path]) -> Champion | None:
        """Where episodes fail only by running out of time, return an evaluator of pace if it does better."""
        shop, interface = self._shop, self._reader.encoder.interface
        episodes = [Episode.load(path, images=False) for path in played]
        if not (interface.state_dim and only_time_runs_out(episodes)):
            return None
        evaluator = train_pace(shop.trainer("pace"), interface, episodes, shop.recipe.evaluator_steps)
        models = self.champion.models | {"dreamavoid": evaluator}
        settings = self.champion.contender.settings.updated(**tuning.THROUGHOUT)
        entrant = Contender(shop.draft("pace", models, settings), settings)
        outcomes = self._arena.challenge(entrant, self.champion.outcomes)
        result = f"succeeds in {successes(outcomes)}, and takes over" if outcomes else "does no better"
        print(f"Episodes fail only by running out of time. An evaluator of pace {result}.", file=sys.stderr)
        return Champion(models, entrant, outcomes) if outcomes else None

    def _announce(self, total: int, challenger: Champion, kept: bool) -> None:
        best, folder = self.champion, self._shop.out / "rounds" / str(total)
        evidence = tuning.verdict(best.outcomes, self._base)
        self._shop.publish(folder, best.models, best.contender.settings, validation=evidence)
        print(
            f"After {total} rollouts, dreamavoid succeeds in {successes(challenger.outcomes)} of {len(self._seeds)} "
            f"validation episodes, and base in {successes(self._base)}.{'' if kept else ' The earlier model stays.'}",
            file=sys.stderr,
        )


def _trigger_is_blind(rollouts: list[Path]) -> bool:
    """Demonstrations may say little about a policy that moves otherwise, or fails before their critical phase."""
    fired = sum(Episode.load(path, images=False).intervened.any() for path in rollouts)
    if blind := bool(fired < LEAST_TRIGGERED * len(rollouts)):
        print(
            f"The trigger fired in {fired} of {len(rollouts)} rollouts. So every decision is explored, "
            "until it has learned from the policy's own contacts.",
            file=sys.stderr,
        )
    return blind
