import numpy as np
import pytest

from dreamavoid_gym import CallablePolicy, DreamAvoidWrapper


@pytest.fixture
def wrapped(flow):
    """Its stage fires when the observation says so, and stays open for 10 steps."""
    flow.replan = 4

    def build(method):
        options = {"selector": "consensus", "window_steps": 10}
        return DreamAvoidWrapper(flow, method=method, trigger=lambda situation: situation.raw["alarm"], **options)

    return build


@pytest.fixture
def intervenes(seen):
    return lambda client, alarm, **options: client.infer(seen | {"alarm": alarm}, **options)["dreamavoid"]["intervened"]


def test_without_marks_no_flag_outlives_a_request(serve, dial, wrapped, intervenes):
    client = dial(serve(wrapped("dreamavoid")))
    alarms = [0, 1, 1, 1, 1, 1, 0, 0, 1]
    assert [intervenes(client, alarm) for alarm in alarms] == alarms


def test_the_window_follows_the_steps_that_the_client_reports(serve, dial, wrapped, intervenes):
    client = dial(serve(wrapped("dreamavoid")))
    assert [intervenes(client, 1, step=step) for step in (0, 1, 2, 3, 9, 10, 50)] == [1, 1, 1, 1, 1, 0, 0]
    assert intervenes(client, 1, step=3)  # Going back can only be a new episode.
    assert not intervenes(client, 0, step=0)
    assert [intervenes(client, 1) for _ in range(4)] == [1, 1, 1, 0]  # Steps 4, 8, 12 and 16.


def test_a_once_per_stage_method_must_be_told_where_episodes_begin(serve, dial, wrapped, intervenes, seen):
    assert "--episode-per-connection" in dial(serve(wrapped("da-abl"))).infer(seen)
    url = serve(wrapped("da-abl"), episode_per_connection=True)
    first, second = dial(url), dial(url)
    assert [intervenes(client, 1) for client in (first, first, second, first, second)] == [1, 0, 1, 0, 0]


def test_a_wrapped_reply_holds_only_the_actions_to_run(serve, dial, wrapped, seen):
    reply = dial(serve(wrapped("dreamavoid"))).infer(seen | {"alarm": 1})
    assert len(reply["actions"]) == 4
    assert reply["dreamavoid"].items() >= {"method": "dreamavoid", "proposer": "sde", "remembers": False}.items()


def test_a_client_sees_a_hazard_and_gets_the_whole_chunk(serve, dial, plug, small, checkpoint):
    policy = DreamAvoidWrapper(small, checkpoint, trigger="always", hazard_score=2, hazard_share=0.25)
    reply = dial(serve(policy)).infer(plug.reset(seed=0)[0])
    assert reply["dreamavoid"]["hazard"] is True and len(reply["actions"]) == policy.replan


def test_a_marked_episode_is_the_one_run_in_process_whoever_else_is_connected(
    serve, dial, plug, small, checkpoint, roll
):
    expected, decisions, _ = roll(DreamAvoidWrapper(small, checkpoint), plug, seed=1)
    assert any(decision["intervened"] for decision in decisions)
    url = serve("small", checkpoint.folder)
    client, other = dial(url), dial(url)
    observation, _ = plug.reset(seed=1)
    actions = []
    while len(actions) < len(expected):
        other.infer(observation, step=0, seed=7)
        chunk = client.infer(observation, step=len(actions), seed=1)["actions"]
        actions.extend(chunk)
        for index, action in enumerate(chunk, 1):
            plug.unwrapped.cameras_on = index == len(chunk)
            observation = plug.step(action)[0]
    np.testing.assert_allclose(actions[: len(expected)], expected, atol=1e-6)


def test_a_policy_of_several_frames_is_not_given_one_repeated(serve, dial):
    policy = CallablePolicy(lambda frames: np.array([[frame["x"] for frame in frames]]))
    policy.frames = 2
    for method in ("base", "consensus"):
        client = dial(serve(policy, method=method))
        assert "list of the last 2" in client.infer({"x": 1})
        assert client.infer([{"x": 1}, {"x": 2}])["actions"].tolist() == [[1, 2]]
