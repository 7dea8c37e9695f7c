import pytest
import torch

from dreamavoid_gym.evaluator.dreamers import ProgressEvaluator
from dreamavoid_gym.evaluator.survival import SurvivalEvaluator
from dreamavoid_gym.learning.placement import placed


@pytest.mark.parametrize("kind", ["survival", "progress"])
def test_blocks_work_elsewhere_and_come_home(kind, checkpoint):
    """Double precision stands in for a GPU: a layer refuses an input that was not moved to it."""
    interface, states = checkpoint.interface, torch.rand(2, 14)
    if kind == "survival":
        model, views = (
            SurvivalEvaluator(interface, 0, 12, memory=True, by_sight=True),
            torch.ones(2, 3, 64, 64, 3).byte(),
        )
    else:
        model = ProgressEvaluator(interface, 14, 1, 8, 8, 1)

    def output():
        motion = torch.ones(2, 14 * 9)
        if kind == "survival":
            return model.logits(model.perception(views, states[:, :0], states), motion)
        return model.judge(states, motion, model.world(states, motion))

    model.eval()
    before = output()
    with placed(model, torch.float64):
        assert {name for name, one in model.named_parameters() if one.dtype != torch.float64} <= {"value.position"}
        during = output()
        during.sum().backward()
    torch.testing.assert_close(during, before, atol=1e-4, rtol=1e-4)
    assert {one.grad.dtype for one in model.parameters()} == {torch.float32}
    assert torch.equal(output(), before)
