import json

import numpy as np
import pytest
import tiny_lerobot

from dreamavoid_gym.cli.main import main
from dreamavoid_gym.evaluation.results import load_results
from dreamavoid_gym.evaluation.setup import Setup, Task
from dreamavoid_gym.learning.collection import Collector, demonstrator

pytestmark = pytest.mark.lerobot


def test_a_trained_diffusion_policy_goes_through_train_and_eval(plug_id, tmp_path):
    scripted = Collector(Setup(Task("plug", plug_id), "small", None), demonstrator, tmp_path / "demos", 1, {0})
    demonstrations = scripted.collect_successes(3, range(10**6, 10**6 + 60), 1)
    losses = tiny_lerobot.train_diffusion(demonstrations, tmp_path / "policy", steps=25, batch_size=4)
    assert np.mean(losses[-5:]) < np.mean(losses[:5])

    common = ["--env", plug_id, "--policy", f"lerobot:{tmp_path / 'policy'}"]
    counts = [f"--{name}=3" for name in ("demonstrations", "rollouts", "explorations", "validations", "verdicts")]
    steps = [f"--{name}-steps=40" for name in ("encoder", "trigger", "evaluator", "perception")]
    main(["train", *common, *counts, *steps, "--rounds=1", "--out", str(tmp_path / "run")])
    checkpoint = tmp_path / "run" / "checkpoint"
    assert json.loads((checkpoint / "checkpoint.json").read_text())["trained_for"]["policy"].startswith("lerobot:")

    out = tmp_path / "eval"
    main(["eval", *common, f"--checkpoint={checkpoint}", "--methods=all", "--episodes=2", f"--out={out}"])
    results = list(load_results(out))
    assert len(results) == 18 and not any(result.error or result.fallbacks for result in results)
    assert any(result.interventions for result in results)
