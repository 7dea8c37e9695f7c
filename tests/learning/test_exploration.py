import numpy as np
import pytest

from dreamavoid_gym.data.episode import Episode
from dreamavoid_gym.evaluation.setup import Setup, Task
from dreamavoid_gym.learning.experience import Reader
from dreamavoid_gym.learning.exploration import Explorer
from dreamavoid_gym.learning.recording import record


@pytest.fixture(scope="module")
def setup(plug_id, checkpoint):
    setup = Setup(Task("plug", plug_id), "small", checkpoint.folder)
    yield setup
    setup.close()


def explore(setup, seed):
    actor = Explorer(setup, seed, settings=setup.checkpoint.settings, deployed=True, when="window", siblings=2)
    return record(actor.attach(setup.env), actor, seed, lambda step: False)


def test_a_sibling_is_what_would_have_happened_and_leaves_the_episode_as_it_was(setup):
    episode = explore(setup, 0)
    tried, length = episode.siblings, episode.siblings.lengths[0]
    for actions, state, geometry in [
        (episode.actions, episode.states[-1], episode.geometry[-1]),
        ([*episode.actions[: tried.starts[0]], *tried.plans[0, :length]], tried.states[0, -1], tried.geometry[0, -1]),
    ]:
        setup.env.reset(seed=0)
        observation, *_, info = [setup.env.step(action) for action in actions][-1]
        np.testing.assert_array_equal(observation["state"], state)
        np.testing.assert_allclose(info["geometry"], geometry, atol=1e-7)
    np.testing.assert_array_equal(observation["images"]["front"], tried.images["front"][0])


def test_siblings_are_stored_and_read_as_decisions_at_their_parents_frame(setup, tmp_path):
    episodes, paths = [explore(setup, seed) for seed in range(2)], [tmp_path / "0.npz", tmp_path / "1.npz"]
    for episode, path in zip(episodes, paths, strict=True):
        episode.save(path)
    tried = episodes[1].siblings
    np.testing.assert_equal(vars(Episode.load(paths[1]).siblings), vars(tried))

    frames, decisions = Reader(setup.checkpoint.encoder, 3, 24, 1, 30, False, None).read(paths)
    rows = decisions.where(decisions.sibling & (frames.episode[decisions.frame] > 0))
    np.testing.assert_array_equal(frames.state[rows.frame], episodes[1].states[tried.starts])
    np.testing.assert_array_equal(frames.state[rows.future[:, -1]], tried.states[:, -1])
    np.testing.assert_allclose(frames.geometry[rows.frame] + rows.path[:, -1], tried.geometry[:, -1], atol=1e-6)
    np.testing.assert_array_equal(rows.success.isfinite(), tried.success | tried.failed)
