from types import SimpleNamespace

import numpy as np

from benchmarks.simplerenv.layouts import displace_objects


def test_training_layouts_keep_a_margin_from_the_grid_and_leave_it_and_its_markers_alone():
    places, rotations = np.zeros((2, 2)), np.array([[1.0, 0, 0, 0]] * 2)
    for seed in range(50):
        plan = {"init_xys": places, "init_rot_quats": rotations}
        simulator = SimpleNamespace(obj_init_options=plan, episode_model_ids=["eggplant", "dummy_sink_target_plane"])
        displace_objects(simulator, np.random.default_rng(seed))
        assert 0.005 <= np.linalg.norm(plan["init_xys"][0]) <= 0.015
        assert 5 <= np.degrees(2 * np.arccos(plan["init_rot_quats"][0, 0])) <= 15
        assert not plan["init_xys"][1].any()
    assert not places.any()
    assert not rotations[:, 1:].any()
