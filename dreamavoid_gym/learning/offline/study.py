"""The tables of a corpus. The encoder is costly, so it sees few frames; perception is cheap, and sees many."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor

from dreamavoid_gym.data.episode import Episode
from dreamavoid_gym.envs import piperx
from dreamavoid_gym.evaluator.world_model import dream_offsets
from dreamavoid_gym.learning.experience import Reader
from dreamavoid_gym.learning.offline.cache import Shelf
from dreamavoid_gym.learning.offline.corpus import Corpus, Take, by_lot, failures, key, successes
from dreamavoid_gym.learning.offline.episodes import as_episode
from dreamavoid_gym.learning.recipe import Recipe
from dreamavoid_gym.learning.tables import Tables, joined
from dreamavoid_gym.networks import VIEW_SIZE, ViewsCNN
from dreamavoid_gym.trigger.encoders import Encoder

_VIEWS_PER_CHUNK = 8


class _BlindReader(Reader):
    def _see(self, images: dict[str, np.ndarray], critical: np.ndarray) -> tuple[Tensor, Tensor]:
        return torch.zeros(len(critical), 0), torch.zeros(0)


@dataclass(frozen=True)
class Study:
    corpus: Corpus
    reader: Reader
    dreamed: list[Take]  # Those whose frames between decisions are encoded too.
    features: Shelf
    views: Shelf

    @classmethod
    def plan(
        cls, corpus: Corpus, encoder: Encoder, recipe: Recipe, dreams: int, cache: Path, precision: str
    ) -> "Study":
        interface, takes = corpus.interface, corpus.training + corpus.held_out
        reader = _BlindReader(
            encoder,
            recipe.trigger_frames,
            recipe.trigger_stride or interface.replan,
            recipe.dream_frames,
            lead=max(round(recipe.onset_seconds * corpus.dataset.fps), interface.replan, corpus.usual_lead),
            tool_space=corpus.dataset.robot == "piperx" and interface.state_dim == len(piperx.LOW),
            stages=None,
        )
        weights = (value.cpu().numpy() for value in encoder.vision.state_dict().values())
        maker = key(corpus.cameras, encoder.config.get("side"), precision, *weights)
        features = Shelf(
            cache / f"features-{maker}", lambda clips: encoder(clips).float(), (encoder.size,), np.float32, {}
        )
        shape = (len(corpus.cameras), VIEW_SIZE, VIEW_SIZE, 3)
        views = Shelf(cache / f"views-{key(corpus.cameras, shape)}", ViewsCNN.prepare, shape, np.uint8, {})
        won, lost = by_lot(successes(corpus.training)), by_lot(failures(corpus.training))
        setbacks = lost[: dreams // 2]
        study = cls(corpus, reader, won[: dreams - len(setbacks)] + setbacks, features, views)
        for take in takes:
            features.steps[take] = study._encoded(take).frame_steps
            if lost:  # Only `dreamavoid` reads views, and it needs failures.
                frames, _ = reader.tables(study.viewed(take), 0)
                views.steps[take] = frames.step[frames.critical].long().numpy()
        return study

    def for_trigger(self, takes: Sequence[Take]) -> tuple[Tables, Reader]:
        """Return the tables with features, and a reader whose lead puts each onset where the labels have it."""
        frames, decisions = self._tables(takes, self._encoded, features=self.features.column(takes))
        usual = self.corpus.usual_lead
        lengths = torch.tensor([len(self.features.steps[take]) for take in takes])
        stated = torch.tensor(np.array([take.labels.onsets for take in takes]), dtype=torch.float32)
        frames = replace(frames, contact_steps=stated.repeat_interleave(lengths, dim=0) + usual)
        # A phase shorter than a chunk could pass between two decisions.
        return (frames, decisions), replace(self.reader, lead=max(usual, self.corpus.interface.replan))

    def for_perception(self, takes: Sequence[Take]) -> Tables:
        return self._tables(takes, self.viewed, views=self.views.column(takes))

    def viewed(self, take: Take) -> Episode:
        interface = self.corpus.interface
        return as_episode(take, interface, self.reader.lead, max(interface.replan // _VIEWS_PER_CHUNK, 1), [0])

    def _encoded(self, take: Take) -> Episode:
        replan = self.corpus.interface.replan
        phases = list(range(0, replan, self.reader.trigger_stride))
        if take in self.dreamed:
            phases += (dream_offsets(replan, self.reader.dream_frames) % replan).tolist()
        return as_episode(take, self.corpus.interface, self.reader.lead, replan, phases)

    def _tables(self, takes: Sequence[Take], episode_of: Callable[[Take], Episode], **columns: Any) -> Tables:
        parts, first_row = [], 0
        for take in takes:
            frames, decisions = self.reader.tables(episode_of(take), first_row)
            if "views" in columns:  # Only critical frames have them.
                decisions = decisions.where(frames.critical[decisions.frame - first_row])
            parts.append((frames, decisions))
            first_row += len(frames.step)
        frames, decisions = joined(parts)
        return replace(frames, **columns), decisions
