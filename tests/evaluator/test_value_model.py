import pytest
import torch

from dreamavoid_gym.evaluator.value_model import value_loss


def test_the_loss_matches_a_worked_value():
    values, labels = torch.tensor([0.5, 0.0, 1.0]), torch.tensor([0.2, 0.1, -1.0])
    huber = (0.5 * 0.3**2 + 0.5 * 0.1**2 + (2 - 0.5)) / 3
    ranking = (0 + (1.2 + 0.5) + (1.1 + 1.0)) / 3  # The pairs (0, 1), (0, 2) and (1, 2).
    assert value_loss(values, labels).item() == pytest.approx(huber + 0.5 * ranking)


def test_without_a_valid_pair_only_huber_remains():
    assert value_loss(torch.tensor([0.0, 0.4]), torch.tensor([0.2, 0.2])).item() == pytest.approx(0.02)
