import pytest
import torch

from dreamavoid_gym.evaluator.survival import SurvivalEvaluator
from dreamavoid_gym.interface import Interface
from dreamavoid_gym.networks import Ensemble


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
