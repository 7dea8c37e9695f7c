from dataclasses import replace

import numpy as np
import pytest

from dreamavoid_gym import DreamAvoidError
from dreamavoid_gym.data.dataset import open_dataset
from dreamavoid_gym.data.episode import Episode
from dreamavoid_gym.data.export import export_lerobot
from dreamavoid_gym.interface import Interface
from dreamavoid_gym.learning.offline.corpus import Corpus, successes
from dreamavoid_gym.learning.offline.episodes import continued, rests
from dreamavoid_gym.learning.offline.options import Recordings
from dreamavoid_gym.learning.recipe import Recipe


def rewritten(folder, change):
    for path in folder.glob("*.npz"):
        episode = Episode.load(path)
        replace(episode, **change(episode)).save(path)
    return Corpus.open(Recordings((str(folder),)), Recipe(), seed=0)


def test_whole_episodes_of_both_outcomes_are_held_out(few):
    corpus = rewritten(few, lambda episode: {})
    assert sorted(take.recording.path for take in corpus.training + corpus.held_out) == sorted(few.glob("*.npz"))
    assert 0 < len(successes(corpus.held_out)) < len(corpus.held_out) < len(corpus.training)


@pytest.mark.parametrize("lossless", [True, False])
def test_episodes_given_again_in_another_format_count_once(lossless, few, tmp_path, capsys):
    exported = export_lerobot(open_dataset(few), tmp_path / "lerobot", lossless=lossless)
    once, twice = (Corpus.open(Recordings(data), Recipe(), seed=0) for data in [(few,), (few, exported)])
    assert once.identity() == twice.identity()
    assert "10 episodes are copies of others" in capsys.readouterr().err


def test_the_same_motion_in_another_scene_stays_on_its_side_of_the_split(few):
    for path in list(few.glob("*.npz")):
        episode = Episode.load(path)
        replace(episode, images={name: ~clip for name, clip in episode.images.items()}).save(few / f"z{path.name}")
    corpus = Corpus.open(Recordings((str(few),), held_out=0.1), Recipe(), seed=0)
    assert len(corpus.training + corpus.held_out) == 20
    assert not {take.lot for take in corpus.training} & {take.lot for take in corpus.held_out}


def test_targets_for_the_state_are_recognised(few):
    assert rewritten(few, lambda episode: {"actions": episode.states[1:]}).interface.absolute_actions


def test_failures_alone_are_refused(few):
    with pytest.raises(DreamAvoidError, match="two successful episodes; 0 of 10"):
        rewritten(few, lambda episode: {"success": False})


def test_failures_with_no_state_are_refused(few):
    with pytest.raises(DreamAvoidError, match="has no state"):
        rewritten(few, lambda episode: {"states": episode.states[:, :0]})


def test_onset_seconds_moves_the_default_onsets(few):
    assert Corpus.open(Recordings((str(few),)), Recipe(onset_seconds=2), seed=0).usual_lead == 10


@pytest.mark.parametrize(("absolute", "expected"), [(True, [4, 5, 5.5]), (False, [3, 3, 3])])
def test_a_chunk_goes_on_past_the_end_at_the_same_speed(absolute, expected):
    interface = Interface({}, 1, [0.0], [5.5], 0, 3, absolute)
    assert continued(np.arange(4.0)[:, None], interface)[4:, 0].tolist() == expected


def test_a_contact_rests_where_the_motion_is_slowest_or_where_the_episode_ends():
    poses = np.cumsum(np.where(np.arange(40) == 13, 0.1, 1.0))[:, None]
    assert rests(np.array([10, 33, np.inf]), poses, lead=10).tolist() == [12, 39, np.inf]


def test_the_same_motion_beside_another_small_object_is_no_copy(few):
    episode = Episode.load(next(few.glob("*.npz")))
    moved = episode.images["top"].copy()
    moved[:, 10:14, 10:14] ^= 128
    replace(episode, images={"top": moved}).save(few / "z.npz")
    corpus = Corpus.open(Recordings((str(few),)), Recipe(), seed=0)
    assert len(corpus.training + corpus.held_out) == 11
