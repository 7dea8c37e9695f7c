import numpy as np
import pytest

from dreamavoid_gym.interface import ANY_HORIZON, Interface
from dreamavoid_gym.proposer.samplers import widen


def test_wider_candidates_vary_only_as_the_samples_do_and_stay_in_bounds():
    rng = np.random.default_rng(0)
    samples = rng.normal(size=(8, 1, 1)) * np.array([[1.0, 2.0, 0.0]])
    wider = widen(samples, np.array([[5.0, 10.0, 1.0]]), 20_000, 3.0, None, rng)[:, 0]
    np.testing.assert_allclose(wider[:, 1], 2 * wider[:, 0], atol=1e-9)
    np.testing.assert_array_equal(wider[:, 2], 1)
    # The scale is uniform on (0, 3), so its root mean square is √3.
    assert (wider[:, 0].mean(), wider[:, 0].std()) == pytest.approx(
        (5, 3**0.5 * samples[:, 0, 0].std(ddof=1)), rel=0.03
    )

    limits = Interface({}, 1, [-1.0] * 3, [1.0] * 3, 1, 1, False)
    assert abs(widen(samples, samples[0], 100, 3.0, limits, rng)).max() == 1


def test_wider_absolute_targets_ease_away_from_their_centre():
    rng = np.random.default_rng(0)
    samples = rng.normal(size=(8, 1, 1)) * np.ones((16, 1))
    [wider] = widen(samples, np.zeros((16, 1)), 1, 3.0, Interface({}, 1, [-99.0], [99.0], 16, 16, True), rng)
    np.testing.assert_allclose(wider[:5, 0] / wider[-1], [0.25, 0.5, 0.75, 1, 1])


def test_a_recorded_range_does_not_pull_back_a_joint_that_the_policy_holds_beyond_it():
    rng, recorded = np.random.default_rng(0), Interface({}, 2, [-1.0, 0.0], [1.0, 0.0], ANY_HORIZON, 4, True)
    centre = np.tile([0.0, 0.7], (4, 1))
    wider = widen(centre + rng.normal(size=(8, 4, 2)) * [1, 0], centre, 100, 3.0, recorded, rng)
    np.testing.assert_allclose(wider[..., 1], 0.7)
    assert abs(wider[..., 0]).max() == 1
