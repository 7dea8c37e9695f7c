import gymnasium as gym
import pytest
import toys
from gymnasium.utils.env_checker import check_env

from dreamavoid_gym import DreamAvoidWrapper


@pytest.mark.filterwarnings("ignore:.*(symmetric and normalized|different from the unwrapped)")
def test_the_attached_env_passes_gymnasiums_checks(plug_id, small, checkpoint):
    with DreamAvoidWrapper(small, checkpoint).attach(gym.make(plug_id)) as env:
        check_env(env)
        assert env.reset(seed=0)[1]["dreamavoid"] == {
            "method": "dreamavoid",
            "replanned": False,
            "intervened": False,
            "hazard": False,
        }


def test_an_outer_wrappers_spec_never_copies_the_model(landing):
    class Uncopyable:
        def __call__(self, observation):
            return toys.shaky_pilot(observation)

        def __deepcopy__(self, memo):
            raise AssertionError("copied")

    env = DreamAvoidWrapper(Uncopyable(), method="base").attach(landing)
    assert gym.wrappers.RecordEpisodeStatistics(env).spec.additional_wrappers[0].name == "AttachedEnv"


def test_each_decision_is_reported_once(landing, roll):
    _, decisions, _ = roll(DreamAvoidWrapper(toys.shaky_pilot, method="consensus"), landing, 0)
    assert [(decision["step"], len(decision["scores"])) for decision in decisions] == [(0, 8), (5, 8), (10, 8), (15, 8)]
