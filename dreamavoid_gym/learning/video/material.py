"""What video dreams are learned from, whether an environment's episodes or recordings."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from typing import TypeVar

import numpy as np

from dreamavoid_gym.data.episode import Episode
from dreamavoid_gym.dreams.clip import stride_for
from dreamavoid_gym.learning.experience import Reader
from dreamavoid_gym.learning.offline.corpus import Take, successes
from dreamavoid_gym.learning.offline.episodes import as_episode
from dreamavoid_gym.learning.offline.study import Study
from dreamavoid_gym.learning.tables import Tables

Item = TypeVar("Item")


@dataclass(frozen=True)
class Memories:
    tables: Tables
    images: Callable[[int, np.ndarray], list[np.ndarray]]  # From an episode's place and some steps, a clip per camera.


@dataclass(frozen=True)
class Material:
    """Each part is read when it is needed, since they do not all fit in memory."""

    films: Iterable[Episode]  # With images, and the successes that `da-vanilla` may see first.
    successes: int
    taught: Callable[[], Memories]  # For `da-vanilla`,
    lived: Callable[[], Memories]  # `da-abl`,
    critical: Callable[[], Memories]  # and `dreamavoid`.


def spread(items: Sequence[Item], most: int | None) -> list[Item]:
    count = min(len(items), most or len(items))
    return [items[row * len(items) // count] for row in range(count)]


def from_episodes(reader: Reader, demonstrations: list[Path], rollouts: list[Path], most: int | None) -> Material:
    def memories(paths: list[Path]) -> Memories:
        paths = spread(paths, most)

        def images(place: int, steps: np.ndarray) -> list[np.ndarray]:
            episode = Episode.load(paths[place])
            rows = np.searchsorted(episode.frame_steps, steps)
            return [episode.images[name][rows] for name in reader.encoder.interface.cameras]

        return Memories(reader.read(paths), images)

    every = cache(lambda: memories(demonstrations + rollouts))
    films = map(Episode.load, demonstrations + rollouts)
    return Material(films, len(demonstrations), lambda: memories(demonstrations), every, every)


def from_recordings(study: Study, most: int | None) -> Material:
    interface, won = study.corpus.interface, successes(study.dreamed)

    def film(take: Take) -> Episode:
        episode = as_episode(take, interface, study.reader.lead, stride_for(interface.replan), [0])
        clips = take.recording.frames(episode.frame_steps, study.corpus.cameras).values()
        return replace(episode, images=dict(zip(interface.cameras, clips, strict=True)))

    def encoded(takes: Sequence[Take]) -> Memories:
        return recorded_memories(study, takes := spread(takes, most), study.for_trigger(takes)[0])

    def critical() -> Memories:
        return recorded_memories(study, takes := spread(study.corpus.training, most), study.for_perception(takes))

    films = map(film, won + [take for take in study.dreamed if take not in won])
    return Material(films, len(won), lambda: encoded(won), lambda: encoded(study.dreamed), critical)


def recorded_memories(study: Study, takes: Sequence[Take], tables: Tables) -> Memories:
    def images(place: int, steps: np.ndarray) -> list[np.ndarray]:
        return list(takes[place].recording.frames(steps, study.corpus.cameras).values())

    return Memories(tables, images)
