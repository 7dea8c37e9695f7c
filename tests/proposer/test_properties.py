import numpy as np
import toys
from hypothesis import given
from hypothesis import strategies as st

from dreamavoid_gym import TorchFlowPolicy
from dreamavoid_gym.interface import Interface
from dreamavoid_gym.proposer.dynamics import SAMPLERS
from dreamavoid_gym.proposer.prior import FlowPrior
from dreamavoid_gym.proposer.samplers import Sampler, widen
from dreamavoid_gym.randomness import NoiseStream

SEEN, SHAPE, NETWORK = {"agent_pos": np.array([0.3, 1.0], np.float32)}, (toys.HORIZON, 2), toys.Flow()
seeds, counts = st.integers(0, 2**32 - 1), st.integers(1, 12)


@given(st.sampled_from(list(SAMPLERS)), st.floats(0, 3), counts, st.integers(1, 12), seeds)
def test_any_draw_is_finite_repeats_and_leaves_the_policys_own_chunks_alone(name, level, count, steps, seed):
    policy = TorchFlowPolicy(NETWORK, encode=NETWORK.encode, noise_shape=SHAPE, noise_at=1, steps=steps)
    undisturbed = NoiseStream(seed)
    own = [FlowPrior(policy, SEEN, undisturbed).base for _ in range(2)]

    def draw_then_go_on():
        noise = NoiseStream(seed)
        drawn = Sampler(name, level, with_base=True)(FlowPrior(policy, SEEN, noise), count, np.random.default_rng(seed))
        return drawn, FlowPrior(policy, SEEN, noise).base

    drawn, following = draw_then_go_on()
    assert drawn.shape == (count, *SHAPE) and np.isfinite(drawn).all()
    np.testing.assert_allclose([drawn[0], following], own, atol=1e-5)
    np.testing.assert_array_equal(draw_then_go_on()[0], drawn)


@given(counts, counts, st.floats(0, 1000), st.booleans(), seeds)
def test_wider_candidates_stay_in_the_action_space_and_move_no_idle_joint(samples, count, spread, absolute, seed):
    rng = np.random.default_rng(seed)
    drawn = (rng.uniform(-1, 1, (samples, *SHAPE)) * [1, 0] + [0, 0.5]).astype(np.float32)
    limits = Interface({}, 2, [-1.0, -1.0], [1.0, 1.0], toys.HORIZON, toys.HORIZON, absolute)
    wider = widen(drawn, drawn[0], count, spread, limits, rng)
    assert (wider.shape, wider.dtype) == ((count, *SHAPE), np.float32)
    assert abs(wider).max() <= 1 and (wider[..., 1] == 0.5).all()
