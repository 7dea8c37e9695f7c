import json
import shutil

import numpy as np
import pytest
import toys

from dreamavoid_gym import DreamAvoidError
from dreamavoid_gym.checkpoint import shipped_checkpoint
from dreamavoid_gym.data.dataset import open_dataset
from dreamavoid_gym.data.episode import Episode
from dreamavoid_gym.evaluation.setup import Setup, Task
from dreamavoid_gym.learning.collect import collect
from dreamavoid_gym.learning.order import Order
from dreamavoid_gym.seeds import is_test_seed


def landing(policy="shaky_pilot"):
    return Setup(Task("landing", toys.LANDING), f"python:toys.{policy}", None)


def test_the_shipped_policy_is_recorded_as_a_robot_would_record_it(plug_id, tmp_path):
    order = Order(demonstrations=1, rollouts=1, explorations=1, stride=12, simulator_state=False)
    dataset = open_dataset(collect(Setup(Task(plug_id, plug_id), "small", None), order, tmp_path, workers=1))
    assert (dataset.fps, dataset.robot) == (30, "piperx")
    assert [recording.path.parent.name for recording in dataset] == ["demonstrations", "exploration", "rollouts"]
    for recording in dataset:
        episode = recording.episode()
        assert not is_test_seed(episode.seed)
        assert episode.geometry.shape[1] == 0
        assert recording.frame_steps.tolist() == list(range(0, recording.length, 12))


def test_the_shipped_policy_does_not_stand_in_for_one_that_a_checkpoint_has_lost(plug_id, tmp_path):
    lost = shutil.copytree(shipped_checkpoint(plug_id), tmp_path / "lost", ignore=shutil.ignore_patterns("policy"))
    with pytest.raises(DreamAvoidError, match="small policy is stored"):
        Setup(Task(plug_id, plug_id), "small", lost).policy  # noqa: B018
    manifest = json.loads((lost / "checkpoint.json").read_text())
    (lost / "checkpoint.json").write_text(json.dumps(manifest | {"trained_for": {"data": ["mine"]}}))
    assert Setup(Task(plug_id, plug_id), "small", lost).policy.interface.horizon == 24


def test_a_larger_order_adds_episodes_and_another_kind_is_refused(tmp_path):
    [first] = collect(landing(), Order(rollouts=1), tmp_path).glob("*/*.npz")
    written = first.stat().st_mtime_ns
    assert len(open_dataset(collect(landing(), Order(rollouts=3), tmp_path))) == 3
    assert first.stat().st_mtime_ns == written
    with pytest.raises(DreamAvoidError, match="stride was 1 and is now 2"):
        collect(landing(), Order(rollouts=4, stride=2), tmp_path)
    with pytest.raises(DreamAvoidError, match="another policy"):
        collect(landing("still_pilot"), Order(rollouts=4), tmp_path)


def test_explorations_range_wider_than_rollouts(tmp_path):
    collect(landing(), Order(rollouts=10, explorations=10), tmp_path)
    plain, wide = (
        np.std([Episode.load(path).actions for path in (tmp_path / kind).iterdir()])
        for kind in ("rollouts", "exploration")
    )
    assert wide > 1.2 * plain


@pytest.mark.parametrize("order", [{}, {"rollouts": -1}, {"rollouts": 1, "stride": 0}, {"rollouts": 1, "method": "x"}])
def test_a_senseless_order_is_refused(order):
    with pytest.raises(DreamAvoidError):
        Order(**order)
