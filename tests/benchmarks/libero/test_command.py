import subprocess
import sys

import pytest

from dreamavoid_gym.evaluation.results import load_results


@pytest.mark.libero
def test_the_command_trains_what_it_lacks_then_evaluates(tmp_path):
    """So short a validation proves nothing, and `dreamavoid` would stand aside. Its control searches all the same."""
    flags = (
        "--tasks object/0 --policy small --methods base,no-dream --episodes 1 --demonstrations 3 --rollouts 1 "
        "--explorations 2 --policy-steps 400 --encoder-steps 50 --trigger-steps 200 --evaluator-steps 20 "
        "--perception-steps 20 --validations 1 --verdicts 1 --rivals no-dream --siblings 1"
    )
    command = [sys.executable, "-m", "benchmarks.libero", *flags.split(), "--out", str(tmp_path)]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr[-3000:]
    assert done.stdout.startswith("method")
    base, ours = load_results(tmp_path)
    assert (base.error, base.interventions, ours.error, ours.fallbacks) == (None, 0, None, 0)
    assert ours.interventions > 0
