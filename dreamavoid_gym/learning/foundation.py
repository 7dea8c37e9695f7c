"""What is learned from the demonstrations alone: `small`, the encoder, the first trigger and `da-vanilla`."""

import sys
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

from dreamavoid_gym.data.episode import Episode
from dreamavoid_gym.data.gripper import GripperStages, lacks_contacts
from dreamavoid_gym.envs import piperx
from dreamavoid_gym.interface import Interface
from dreamavoid_gym.learning import tuning
from dreamavoid_gym.learning.boundary import BoundaryLoop, Champion
from dreamavoid_gym.learning.experience import Reader
from dreamavoid_gym.learning.imitation import Examples, train_small_encoder, train_small_policy
from dreamavoid_gym.learning.probe import actions_are_absolute
from dreamavoid_gym.learning.recipe import Recipe
from dreamavoid_gym.learning.train_dreamers import train_progress_evaluator
from dreamavoid_gym.learning.train_trigger import train_trigger
from dreamavoid_gym.learning.validation import Contender
from dreamavoid_gym.learning.workshop import Workshop
from dreamavoid_gym.policies.loading import SMALL
from dreamavoid_gym.proposer.defaults import Proposal
from dreamavoid_gym.settings import Settings
from dreamavoid_gym.storage import Model
from dreamavoid_gym.trigger.encoders import DinoEncoder, Encoder

WINDOW_SECONDS = 3
UNTUNED = {"early_threshold": 0.01, "margin": 0.01, "safe_score": 0.98, **tuning.NARROW}


def lay_foundation(shop: Workshop, interface: Interface, metadata: Mapping, dino: DinoEncoder | None) -> BoundaryLoop:
    recipe, demonstrations = shop.recipe, shop.demonstrate()
    interface = replace(interface, absolute_actions=actions_are_absolute(demonstrations))
    examples = Examples.read(demonstrations, interface)
    if shop.setup.policy_spec == SMALL and not shop.policy:
        tool_space = _is_piperx(metadata)
        shop.policy = train_small_policy(shop.trainer(SMALL), examples, interface, tool_space, recipe.policy_steps)
    encoder = dino or train_small_encoder(shop.trainer("encoder"), examples, interface, recipe.encoder_steps)
    encoder.interface = interface

    reader = reader_for(encoder, recipe, metadata, demonstrations)
    _announce_stand_ins(reader, demonstrations[0])
    taught = reader.read(demonstrations)
    trigger = train_trigger(shop.trainer("trigger"), taught[0], reader, recipe.trigger_steps)
    vanilla = train_progress_evaluator(shop.trainer("da-vanilla"), *taught, encoder, recipe.evaluator_steps)
    models: dict[str, Model] = {"encoder": encoder, "trigger": trigger, "da-vanilla": vanilla}
    settings = first_settings(recipe.proposal(shop.setup.task.proposal), _fps(metadata), reader.lead)
    first = Champion(models, Contender(shop.draft("first", models, settings), settings), outcomes={})
    return BoundaryLoop(shop, reader, demonstrations, taught, first)


def first_settings(proposal: Proposal, fps: float, lead: int) -> Settings:
    settings = Settings(proposal.candidates, proposal.noise_level)
    return settings.updated(window_steps=max(round(WINDOW_SECONDS * fps), 3 * lead), **UNTUNED)


def reader_for(encoder: Encoder, recipe: Recipe, metadata: Mapping, demonstrations: list[Path]) -> Reader:
    replan, episodes = encoder.interface.replan, [Episode.load(path, images=False) for path in demonstrations]
    two_piperx = _is_piperx(metadata) and encoder.interface.state_dim == len(piperx.LOW)
    return Reader(
        encoder,
        recipe.trigger_frames,
        recipe.trigger_stride or replan,
        recipe.dream_frames,
        lead=max(round(recipe.onset_seconds * _fps(metadata)), replan),
        tool_space=two_piperx and not episodes[0].geometry.shape[1],
        stages=GripperStages.of(episodes) if lacks_contacts(episodes) else None,
    )


def _announce_stand_ins(reader: Reader, demonstration: Path) -> None:
    if reader.stages:
        grips = f", and to each of {count} switches of a gripper" if (count := reader.stages.switches) else ""
        print(f"Without info['contacts'], a critical phase leads up to the success{grips}.", file=sys.stderr)
    if not reader.load(demonstration, images=False).geometry.shape[1]:
        print("Without info['geometry'], dreamavoid judges by how the state differs from a success's.", file=sys.stderr)


def _fps(metadata: Mapping) -> float:
    return metadata.get("render_fps") or 30


def _is_piperx(metadata: Mapping) -> bool:
    return metadata.get("robot") == "piperx"
