import os
import re
import subprocess
import sys
from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest
from commands import STEPS
from manual import ROOT, examples

from dreamavoid_gym.evaluation.results import load_results

pytestmark = pytest.mark.pusht

PAGE = "docs/walkthrough.md"
TOY_SIZES = {
    "pusht.imitate": "pusht.imitate --episodes 4 --steps 100",
    "ENV=examples.pusht.env:PushT-v0": "ENV=lenient_pusht:Lenient-v0",
    "--explorations 500": f"--explorations 10 --demonstrations 2 --rollouts 10 --verdicts 1 {' '.join(STEPS)}",
    "--rounds 1": "--rounds 1 --validations 2",
    "--episodes 200": "--episodes 2",
}


def test_the_script_solves_it_and_every_step_is_the_public_environments():
    from examples.pusht.pusher import script

    ours, public = gym.make("examples.pusht.env:PushT-v0"), gym.make("gym_pusht/PushT-v0", obs_type="pixels")
    assert ours.spec.max_episode_steps == public.spec.max_episode_steps
    observation, _ = ours.reset(seed=0)
    public.reset(seed=0)
    terminated = truncated = False
    while not (terminated or truncated):
        action = script(observation["state"])
        observation, reward, terminated, truncated, _ = ours.step(action)
        pixels, *outcome, _ = public.step(action)
        np.testing.assert_array_equal(observation["pixels"], pixels)
        assert outcome == [pytest.approx(reward), terminated, truncated]
    assert terminated


@pytest.mark.filterwarnings("ignore:In validation")
def test_the_pages_commands_and_code_run(tmp_path, monkeypatch):
    script = "".join(re.findall(r"```sh\n(.*?)```", (ROOT / PAGE).read_text("utf-8"), re.DOTALL))
    for size, toy in TOY_SIZES.items():
        assert size in script
        script = script.replace(size, toy)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=os.pathsep)
    monkeypatch.setenv("PYTHONPATH", os.pathsep.join([str(ROOT), str(ROOT / "tests/support")]))
    done = subprocess.run(["bash", "-ec", script], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert "Episodes fail only by running out of time" in done.stderr

    results = list(load_results(Path("runs/pusht/test")))
    assert [result.trouble for result in results] == [None] * 14
    assert all(result.interventions for result in results if result.method.endswith("careful"))
    assert "selector.careful" in Path("runs/pusht/test/report.html").read_text("utf-8")
    scope = {}
    exec("".join(examples(PAGE)), scope)
    assert scope["info"]["dreamavoid"]["replanned"]
