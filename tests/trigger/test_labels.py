from math import log

import pytest
import torch

from dreamavoid_gym.trigger.labels import positive_weights, soft_onset_labels, trigger_loss


def test_soft_labels_cross_a_half_at_each_stages_onset_and_stay_high():
    labels = soft_onset_labels(torch.tensor([5, 10, 15, 200]), torch.tensor([10.0, 15.0, torch.inf]))
    expected = [[0.268941, 0.119203, 0], [0.5, 0.268941, 0], [0.731059, 0.5, 0], [1, 1, 0]]
    torch.testing.assert_close(labels, torch.tensor(expected))


def test_weights_count_hard_targets():
    assert positive_weights(soft_onset_labels(torch.arange(10), torch.tensor([8.0, 5.0]))).tolist() == [4, 1]


def test_the_loss_matches_a_worked_value():
    chances, labels = torch.tensor([[0.2, 0.5], [0.9, 0.5]]), torch.tensor([[0.25, 0.0], [1.0, 1.0]])
    first = -(3 * 0.25 * log(0.2) + 0.75 * log(0.8) + 3 * log(0.9)) / 2
    second = -(log(0.5) + 2 * log(0.5)) / 2
    assert trigger_loss(chances.logit(), labels, torch.tensor([3.0, 2.0])).item() == pytest.approx(first + second)
