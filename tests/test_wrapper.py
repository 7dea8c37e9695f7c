import numpy as np
import pytest
import torch
import toys

from dreamavoid_gym import METHODS, CallablePolicy, DreamAvoidError, DreamAvoidWrapper, TorchFlowPolicy


def flow_policy(model, **options):
    return TorchFlowPolicy(model, encode=model.encode, noise_shape=(toys.HORIZON, 2), **{"noise_at": 1} | options)


def bare_actions(env, sample, seed, replan=None):
    observation, _ = env.reset(seed=seed)
    actions = []
    while True:
        for action in sample(observation)[:replan]:
            actions.append(action)
            observation, _, done, _, _ = env.step(action)
            if done:
                return np.array(actions)


@pytest.mark.parametrize("noise_at", [0, 1])
def test_base_is_the_flow_models_own_loop(landing, roll, noise_at):
    model = toys.Flow()

    @torch.no_grad()
    def own_loop(observation):
        context, x = model.encode(observation), torch.randn(1, toys.HORIZON, 2)
        for k in range(4):
            time, step = (1 - k / 4, -0.25) if noise_at else (k / 4, 0.25)
            x = x + step * model(x, torch.tensor([time]), context)
        return (0.5 * x)[0].numpy()

    torch.manual_seed(3)
    expected = bare_actions(landing, own_loop, 3, replan=2)
    policy = flow_policy(model, noise_at=noise_at, steps=4, replan=2, decode=lambda x, context: 0.5 * x)
    np.testing.assert_array_equal(roll(DreamAvoidWrapper(policy, method="base"), landing, 3)[0], expected)


def test_base_is_the_callable_itself_and_spares_the_global_generator(landing, roll):
    np.random.seed(3)
    expected = bare_actions(landing, toys.shaky_pilot, 3)
    np.random.seed(99)
    np.testing.assert_array_equal(roll(DreamAvoidWrapper(toys.shaky_pilot, method="base"), landing, 3)[0], expected)
    assert np.random.random() == np.random.RandomState(99).random()


def test_an_unseeded_wrapper_draws_what_the_bare_policy_would(landing):
    np.random.seed(5)
    expected = bare_actions(landing, toys.shaky_pilot, 0)
    policy = DreamAvoidWrapper(toys.shaky_pilot, method="base")
    np.random.seed(5)
    np.testing.assert_array_equal(bare_actions(landing, lambda seen: policy.infer(seen)["actions"], 0), expected)


@pytest.mark.parametrize("method", [name for name, row in METHODS.items() if row.trigger in ("once", "window")])
def test_a_method_is_base_until_its_trigger_fires(plug, small, checkpoint, roll, method):
    base, _, _ = roll(DreamAvoidWrapper(small, checkpoint, method="base"), plug, 1)
    actions, decisions, _ = roll(DreamAvoidWrapper(small, checkpoint, method=method), plug, 1)
    steps = [decision["step"] for decision in decisions if decision["intervened"]]
    assert steps[0] > 0
    np.testing.assert_array_equal(actions[: steps[0]], base[: steps[0]])
    assert len(steps) == 1 if METHODS[method].trigger == "once" else len(steps) > 1
    assert not any(decision["fallback"] for decision in decisions)


@pytest.mark.parametrize("make_policy", [lambda: flow_policy(toys.Flow()), lambda: toys.shaky_pilot])
def test_an_intervention_leaves_the_policys_later_noise_alone(landing, make_policy):
    observation, _ = landing.reset(seed=0)
    chunks = []
    for policy in (
        DreamAvoidWrapper(make_policy(), method="base"),
        DreamAvoidWrapper(make_policy(), method="random", trigger=lambda situation: 1.0),
    ):
        policy.reset(seed=4)
        chunks.append([policy.infer(observation)["actions"] for _ in range(2)])
    assert not np.array_equal(chunks[0][0], chunks[1][0])
    np.testing.assert_array_equal(chunks[0][1], chunks[1][1])


@pytest.mark.parametrize("method", METHODS)
def test_nothing_survives_a_reset(plug, small, checkpoint, roll, method):
    def timeless(decisions):
        return [decision | {"seconds": 0} for decision in decisions]

    fresh = roll(DreamAvoidWrapper(small, checkpoint, method=method), plug, 2)
    used = DreamAvoidWrapper(small, checkpoint, method=method)
    roll(used, plug, 5, steps=77)  # Cut off in mid-chunk, with flags set and frames remembered.
    again = roll(used, plug, 2)
    np.testing.assert_array_equal(again[0], fresh[0])
    assert timeless(again[1]) == timeless(fresh[1])


def test_reset_reaches_a_policy_that_has_one():
    class Client:
        resets = 0

        def infer(self, observation):
            return {"actions": np.zeros((3, 2))}

        def reset(self):
            self.resets += 1

    client = Client()
    policy = DreamAvoidWrapper(client, method="base")
    before = client.resets
    policy.reset()
    assert client.resets == before + 1


def test_reset_reaches_a_flow_model():
    model, resets = toys.Flow(), []
    policy = DreamAvoidWrapper(flow_policy(model), method="base")
    model.reset = lambda: resets.append(1)
    policy.reset()
    assert resets == [1]


def test_without_a_checkpoint_any_observation_will_do():
    odd = {"camera": -np.ones((8, 8, 3)), "a": [1], "b": [2]}
    assert DreamAvoidWrapper(lambda seen: [[0.5]], method="consensus")(odd) == [0.5]


def test_a_users_trigger_must_reach_the_threshold(landing, roll):
    policy = DreamAvoidWrapper(toys.shaky_pilot, trigger=lambda situation: 0.4, selector="consensus")
    assert not any(decision["intervened"] for decision in roll(policy, landing, 0)[1])


def test_infer_gives_the_chunks_that_calling_would_run(plug, small, checkpoint, roll):
    policy = DreamAvoidWrapper(small, checkpoint)
    expected, _, _ = roll(policy, plug, 6)
    policy.reset(seed=6)
    np.testing.assert_array_equal(bare_actions(plug, lambda seen: policy.infer(seen)["actions"], 6), expected)


def test_the_observation_is_encoded_once_and_candidates_share_one_batch(landing, roll):
    model, scored = toys.Flow(), []

    def selector(situation, candidates):
        scored.append(len(candidates))
        return np.arange(len(candidates))

    roll(DreamAvoidWrapper(flow_policy(model), trigger="always", selector=selector, candidates=6), landing, 0, steps=1)
    assert (model.encodings, model.batches, scored) == (1, [6] * 10, [6])


def test_dreamavoids_first_candidate_is_the_base_chunk(landing, roll):
    policy = flow_policy(toys.Flow())
    first = DreamAvoidWrapper(policy, trigger="always", selector=lambda _, chunks: -np.arange(len(chunks)))
    base = DreamAvoidWrapper(policy, method="base")
    np.testing.assert_allclose(roll(first, landing, 0)[0], roll(base, landing, 0)[0], atol=1e-5)


def test_a_users_proposer_and_selector_decide_what_runs(landing, roll):
    policy = DreamAvoidWrapper(
        toys.shaky_pilot,
        method="consensus",
        proposer=lambda prior, count, rng: np.arange(count)[:, None, None] * np.ones_like(prior.base) / 10,
        selector=lambda situation, chunks: -abs(chunks[:, 0, 0] - 0.3),
    )
    actions, decisions, _ = roll(policy, landing, 0)
    np.testing.assert_allclose(actions, 0.3)
    assert (policy.proposer_name, decisions[0]["chosen"]) == ("custom", 3)


def test_a_black_boxs_samples_are_never_called_sde():
    assert DreamAvoidWrapper(toys.shaky_pilot, method="random", trigger="always").proposer_name == "ode"
    assert DreamAvoidWrapper(flow_policy(toys.Flow()), method="random", trigger="always").proposer_name == "sde"


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"method": "best"}, "choose from base, random"),
        ({"method": "consensus", "proposer": "euler"}, "sde, constant-sde, ode"),
        ({"method": "consensus", "selector": "mine"}, "random, consensus, oracle"),
        ({"method": "consensus", "trigger": 0.5}, "never, once, window, always"),
        ({"method": "consensus", "canddiates": 4}, "Unknown settings"),
        ({"method": "consensus", "candidates": 0}, "candidates must be a whole number"),
        ({"method": "consensus", "time_limit": -1}, "time_limit"),
        ({}, "needs a checkpoint"),
    ],
)
def test_bad_options_are_refused_with_the_valid_choices(options, message):
    with pytest.raises(DreamAvoidError, match=message):
        DreamAvoidWrapper(toys.shaky_pilot, **options)


def test_something_that_is_no_policy_is_refused(landing):
    for thing in (42, toys.Flow()):
        with pytest.raises(DreamAvoidError, match=r"(?s)no policy adapter.*def velocity.*TorchFlowPolicy"):
            DreamAvoidWrapper(thing, method="base")
    with pytest.raises(DreamAvoidError, match=r"\(horizon, action_dim\).*\(2,\)"):
        DreamAvoidWrapper(CallablePolicy(lambda seen: np.zeros(2)), method="base")(landing.reset()[0])


def test_the_controls_replan_twice_as_often_or_run_the_fine_tuned_policy(plug, small, checkpoint, roll):
    _, decisions, _ = roll(DreamAvoidWrapper(small, method="replan-twice"), plug, 0, steps=30)
    assert [decision["step"] for decision in decisions] == [0, 12, 24]
    tuned = DreamAvoidWrapper(small, checkpoint, method="fine-tuned")
    alone = DreamAvoidWrapper(checkpoint.policies["fine-tuned"], method="base")
    np.testing.assert_array_equal(roll(tuned, plug, 0, steps=30)[0], roll(alone, plug, 0, steps=30)[0])
