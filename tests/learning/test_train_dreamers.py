import torch

from dreamavoid_gym.learning.train_dreamers import priority_batch, priority_pools

LABELS = torch.tensor([0.3, -1.0, -0.1, *[0.05] * 97])
FINISHES = torch.arange(100) == 0


def test_batches_are_20_completions_40_setbacks_40_steady():
    rows = priority_batch(priority_pools(LABELS, FINISHES), 100)
    assert [int(mask.sum()) for mask in (rows == 0, (rows == 1) | (rows == 2), rows > 2)] == [20, 40, 40]


def test_without_setbacks_the_batch_is_still_full():
    rows = priority_batch(priority_pools(LABELS.abs(), FINISHES), 60)
    assert (len(rows), int((rows == 0).sum())) == (60, 20)
