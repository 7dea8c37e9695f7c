"""The real command in the real simulator, with a scripted flow policy behind a socket."""

import json
import subprocess
import sys

import pytest
from replay_policy import Replay

from dreamavoid_gym.evaluation.results import load_results
from dreamavoid_gym.seeds import learning_seeds
from dreamavoid_gym.serving.server import PolicyServer

pytestmark = pytest.mark.robotwin

FEW_EPISODES = [f"--{name}=1" for name in ("demonstrations", "rollouts", "explorations", "validations")]
FEW_STEPS = [f"--{name}-steps=50" for name in ("encoder", "trigger", "evaluator", "perception")]


def run(real, task, policy, seeds, out, *flags):
    with real(task) as env:
        for seed in seeds:
            policy.learn(env, seed)
    with PolicyServer(policy, port=0) as server:
        command = [sys.executable, "-m", "benchmarks.robotwin", "--tasks", task, "--episodes", "1", "--raster"]
        subprocess.run([*command, "--policy", server.url, "--out", out, *flags], check=True, timeout=3600)
    return {result.method: result for result in load_results(out)}


def test_stacking_succeeds_at_the_papers_replanning_interval(real, tmp_path):
    out = tmp_path / "run"
    result = run(real, "stack_blocks_three", Replay(50, 25), [0], out, "--methods", "consensus")["consensus"]
    assert result.success and result.steps < 1200
    assert [decision["step"] for decision in result.decisions] == list(range(0, result.steps, 25))
    assert result.interventions == len(result.decisions) and not result.fallbacks
    recorded = json.dumps(json.loads((out / "run.json").read_text()))
    assert all(word in recorded for word in ("sapien 3.0.0b1", "raster on", "a stand-in for curobo", "check_success"))


def test_the_handover_is_learned_and_intervened_in(real, tmp_path):
    """Long chunks, because a frame takes a second in software."""
    seeds = [0, *(learning_seeds(purpose, 0)[0] for purpose in ("rollouts", "exploration", "validation"))]
    flags = ["--replan=100", "--encoder=small", *FEW_EPISODES, *FEW_STEPS]
    flags += ["--verdicts=1", "--rivals=no-dream", "--methods=base,no-dream"]  # dreamavoid would stand aside.
    seeds.append(seeds[-1] + 1)
    results = run(real, "handover_block", Replay(100, 100), seeds, tmp_path / "run", *flags)
    base, ours = results["base"], results["no-dream"]
    assert base.success and base.steps < 800 and not base.interventions
    assert ours.error is None and ours.interventions and not ours.fallbacks and ours.proposer == "sde"
    assert (tmp_path / "run" / "report.html").exists()
