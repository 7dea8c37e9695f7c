import gymnasium as gym
import numpy as np
import pytest
import toys

from dreamavoid_gym import DreamAvoidError, DreamAvoidWrapper, TorchFlowPolicy

MODES = list(getattr(gym.vector, "AutoresetMode", [None]))
LIMITS = (7, 20, 13)  # Episodes end at different steps, two of them in the middle of a chunk.


def flow(network, **changes):
    parts = {"encode": network.encode, "noise_shape": (toys.HORIZON, 2), "noise_at": 1, "steps": 2}
    return TorchFlowPolicy(network, **parts | changes)


def wrap(policy):
    return DreamAvoidWrapper(policy, method="random", trigger=lambda situation: situation.step >= 5)


def landing(limit):
    return gym.make(toys.LANDING, max_episode_steps=limit)


def alone(index, steps):
    policy, rows = wrap(flow(toys.Flow())), []
    env = policy.attach(landing(LIMITS[index]))
    observation = env.reset(seed=10 + index)[0]
    for _ in range(steps):
        action = policy(observation)
        observation, _, terminated, truncated, info = env.step(action)
        rows.append([*action, info["dreamavoid"]["intervened"]])
        observation = env.reset()[0] if terminated or truncated else observation
    return rows


@pytest.mark.parametrize("mode", MODES)
def test_each_environment_gets_what_it_would_alone_across_autoresets(mode):
    policy, name = wrap(flow(toys.Flow())), mode.value if mode else "SameStep"
    makers = [lambda limit=limit: landing(limit) for limit in LIMITS]
    envs = policy.attach(gym.vector.SyncVectorEnv(makers, **{"autoreset_mode": mode} if mode else {}))
    observations, rows, done = envs.reset(seed=10)[0], [[], [], []], np.zeros(3, bool)
    for _ in range(45):
        actions, ignored = policy(observations), done & (name == "NextStep")
        observations, _, terminated, truncated, info = envs.step(actions)
        for index in np.flatnonzero(~ignored):
            rows[index].append([*actions[index], info["dreamavoid"][index]["intervened"]])
        done = terminated | truncated
        if name == "Disabled" and done.any():
            observations = envs.reset(options={"reset_mask": done})[0]
    for index, row in enumerate(rows):
        np.testing.assert_allclose(row, alone(index, len(row)), atol=1e-5)
        assert sum(step[-1] for step in row) >= 2  # The stage's flag did not outlive its episode.


def test_decisions_that_fall_together_share_the_policys_steps():
    network = toys.Flow()
    policy = wrap(flow(network))
    envs = policy.attach(gym.vector.SyncVectorEnv([lambda: landing(20)] * 4))
    assert policy(envs.reset(seed=0)[0]).shape == (4, 2)
    assert network.batches == [4, 4]

    network.batches.clear()  # Contexts that cannot be stacked run one by one.
    policy = wrap(flow(network, encode=lambda seen: network.encode(seen) | {"note": object()}))
    policy(policy.attach(envs.env).reset(seed=0)[0])
    assert network.batches == [1] * 8


def test_the_shipped_policy_runs_a_vector_of_plug_tasks_and_then_a_single_one(plug_id, small, checkpoint, plug, roll):
    policy = DreamAvoidWrapper(small, checkpoint)
    envs = policy.attach(gym.vector.SyncVectorEnv([lambda: gym.make(plug_id)] * 2))
    first = policy(envs.reset(seed=0)[0])
    envs.close()
    np.testing.assert_allclose(first, [roll(policy, plug, seed, 1)[0][0] for seed in (0, 1)], atol=1e-5)
    with pytest.raises(DreamAvoidError, match="single environment"):
        DreamAvoidWrapper(small, checkpoint, method="oracle").attach(envs.env)


def test_a_hazard_that_stops_one_environment_costs_the_others_no_action():
    stops, told = [None, RuntimeError("stop")], []

    def on_hazard(decision):
        told.append(decision.env_index)
        if stops and (error := stops.pop(0)):
            raise error

    def gloomy(situation, chunks):
        return np.zeros(len(chunks))

    gloomy.scores_are_chances = True
    policy = DreamAvoidWrapper(
        lambda _: np.arange(10).reshape(5, 2) / 10, trigger="always", selector=gloomy, on_hazard=on_hazard
    )
    batch, _ = policy.attach(gym.vector.SyncVectorEnv([lambda: landing(20)] * 2)).reset(seed=0)
    with pytest.raises(RuntimeError, match="stop"):
        policy(batch)
    np.testing.assert_allclose(policy(batch), [[0, 0.1]] * 2)
    assert told == [0, 1, 1]
