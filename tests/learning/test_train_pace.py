import numpy as np
import toys

from dreamavoid_gym import Checkpoint
from dreamavoid_gym.evaluation.runner import evaluate
from dreamavoid_gym.evaluation.setup import Setup, Task
from dreamavoid_gym.evaluator.pace import PaceEvaluator
from dreamavoid_gym.evaluator.survival import SurvivalEvaluator
from dreamavoid_gym.learning.pipeline import train
from dreamavoid_gym.learning.recipe import Recipe

STEPS = {"encoder_steps": 1, "trigger_steps": 1, "perception_steps": 1, "evaluator_steps": 40}
WALKER = "python:toys.drunken_walker"


def test_where_only_time_runs_out_an_evaluator_of_pace_takes_over(tmp_path, monkeypatch):
    """The usual evaluator would solve this toy too, so it is made indifferent."""
    monkeypatch.setattr(SurvivalEvaluator, "score", lambda self, situation, candidates: np.ones(len(candidates)))
    task = Task("stroll", toys.STROLL)
    recipe = Recipe(2, 30, 5, 10, rounds=1, verdicts=10, rivals="no-dream", **STEPS)
    checkpoint = Checkpoint.load(train(task, WALKER, tmp_path / "train", recipe))
    assert isinstance(checkpoint.evaluators["dreamavoid"], PaceEvaluator)
    results = evaluate([Setup(task, WALKER, checkpoint.folder)], ["base", "dreamavoid"], range(20), tmp_path / "run")
    base, ours = ([each for each in results if each.method == name] for name in ("base", "dreamavoid"))
    assert sum(each.success for each in base) <= 12
    assert sum(each.success for each in ours) >= 18
    assert all(each.interventions == len(each.decisions) for each in ours)
