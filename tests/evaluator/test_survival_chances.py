import json
from pathlib import Path

import pytest
import torch

from dreamavoid_gym.evaluator.survival import SurvivalEvaluator
from dreamavoid_gym.interface import Interface
from dreamavoid_gym.networks import Ensemble

ARMS = Interface({"top": [8, 8]}, 14, [-1] * 14, [1] * 14, 24, 24, True)


def test_a_chunk_succeeds_in_a_stretch_that_it_reaches_or_after_all_of_them():
    evaluator = SurvivalEvaluator(Interface({"top": [8, 8]}, 1, [-1], [1], 2, 2, False), 4, 1, judges=1)
    endings = torch.tensor([[0.5, 0.4, 0.1], [0.2, 0.3, 0.5]]).log()[None, :, None]
    evaluator.judge = lambda *_: (endings, torch.tensor([0.99, 0.6]).logit()[None, :, None])
    chance = evaluator.logits(torch.zeros(1, 1), torch.zeros(1, evaluator.motion.size)).sigmoid()
    assert chance.item() == pytest.approx(0.1 + 0.5 * 0.5 + 0.5 * 0.2 * 0.6)


def test_an_ensembles_members_share_no_weights():
    ensemble = Ensemble(3, 2, 8, 1)
    ensemble(torch.ones(5, 4, 2))[:, :, 1].sum().backward()
    assert all(weight.grad.flatten(1).any(dim=1).tolist() == [False, True, False] for weight in ensemble.parameters())


@pytest.mark.parametrize("memory", [False, True])
def test_only_a_judge_with_memory_sees_an_earlier_stretch(memory):
    evaluator = SurvivalEvaluator(ARMS, 4, 1, memory=memory)
    paths = torch.tensor([[0.0, 0, 0, 0], [3.0, 0, 0, 0]])[..., None]
    endings, _ = evaluator.judge(torch.zeros(2, 1), paths)
    assert torch.allclose(endings[0, -1], endings[1, -1]) != memory


def test_perception_by_sight_takes_no_hint_from_the_pose_or_the_features():
    perception = SurvivalEvaluator(ARMS, 4, 12, by_sight=True).perception.eval()
    views = torch.randint(255, (2, 1, 64, 64, 3), generator=torch.Generator().manual_seed(0)).byte()
    seen = perception(views, torch.zeros(2, 4), torch.zeros(2, 14))
    assert torch.equal(seen, perception(views, torch.ones(2, 4), torch.ones(2, 14)))
    assert not torch.equal(*seen)


@pytest.mark.parametrize("stored", json.loads(Path(__file__).with_name("stored_survival_shapes.json").read_text()))
def test_a_stored_configuration_builds_the_network_that_it_was_saved_from(stored):
    weights = SurvivalEvaluator(ARMS, **stored["config"]).state_dict()
    assert {name: list(weight.shape) for name, weight in weights.items()} == stored["shapes"]
