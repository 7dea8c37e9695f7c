"""openpi's own client and server, from the checkout named by OPENPI_CHECKOUT."""

import asyncio
import contextlib
import os
import threading
import time
from pathlib import Path

import numpy as np
import pytest
import toys

from dreamavoid_gym import DreamAvoidError, DreamAvoidWrapper, load_policy
from dreamavoid_gym.transport import wire

pytestmark = pytest.mark.openpi


@pytest.fixture(autouse=True)
def checkout(monkeypatch):
    if "OPENPI_CHECKOUT" not in os.environ:
        pytest.skip("OPENPI_CHECKOUT names no checkout")
    for folder in ("src", "packages/openpi-client/src"):
        monkeypatch.syspath_prepend(Path(os.environ["OPENPI_CHECKOUT"], folder))


@pytest.fixture
def their_client(held):
    from openpi_client.websocket_client_policy import WebsocketClientPolicy

    def dial(url, **options):
        client = WebsocketClientPolicy("127.0.0.1", int(url.rpartition(":")[2]), **options)
        held.callback(client._ws.close)
        return client

    return dial


@pytest.fixture
def their_server(held, idle_socket):
    from openpi.serving.websocket_policy_server import WebsocketPolicyServer

    def start(infer):
        port = idle_socket.getsockname()[1]
        idle_socket.close()
        policy = type("Policy", (), {"infer": staticmethod(infer)})
        loop = asyncio.new_event_loop()
        task = loop.create_task(WebsocketPolicyServer(policy, "127.0.0.1", port, {"reset_pose": [0, 1]}).run())
        thread = threading.Thread(target=loop.run_until_complete, args=[asyncio.wait([task])], daemon=True)
        thread.start()
        held.callback(thread.join, 2)
        held.callback(loop.call_soon_threadsafe, task.cancel)
        for _ in range(200):
            with contextlib.suppress(DreamAvoidError):
                load_policy(f"ws://127.0.0.1:{port}").close()
                return f"ws://127.0.0.1:{port}"
            time.sleep(0.05)
        pytest.fail("openpi's server did not start")

    return start


def test_both_write_the_same_bytes(seen):
    from openpi_client import msgpack_numpy

    message = seen | {"mask": np.True_, "turned": np.eye(2, 3).T, "prompt": "land", "none": np.ones((0, 2)), "t": (1,)}
    assert wire.pack(message) == msgpack_numpy.packb(message)


def test_their_client_runs_episodes_on_our_wrapped_server(serve, their_client, checkpoint, plug):
    from openpi_client.action_chunk_broker import ActionChunkBroker

    client = their_client(serve("small", checkpoint.folder))
    broker = ActionChunkBroker(client, client.get_server_metadata()["dreamavoid"]["replan"])
    for seed in range(2):  # Their reset sends nothing, and the second episode must still be helped.
        (observation, _), done, intervened = plug.reset(seed=seed), False, []
        broker.reset()
        while not done:
            reply = broker.infer(observation)
            intervened.append(reply["dreamavoid"]["intervened"])
            observation, _, terminated, truncated, _ = plug.step(reply["actions"])
            done = terminated or truncated
        assert any(intervened)
        assert not intervened[0]


def test_their_client_sends_the_token_asks_for_candidates_and_raises_our_errors(
    serve, their_client, flow, seen, monkeypatch
):
    monkeypatch.setenv("DREAMAVOID_TOKEN", "sesame")
    url = serve(flow)
    with pytest.raises(Exception, match="401"):
        their_client(url)
    client = their_client(url, api_key="sesame")
    reply = client.infer(seen | {"dreamavoid": {"kind": "candidates", "count": 4, "seed": 0}})
    assert (reply["candidates"].shape, reply["sampler"]) == ((4, toys.HORIZON, 2), "sde")
    with pytest.raises(RuntimeError, match="agent_pos"):
        client.infer({})


def test_our_client_runs_an_episode_on_their_server(their_server, landing, roll, held):
    remote = load_policy(their_server(lambda observation: {"actions": toys.shaky_pilot(observation)}))
    held.callback(remote.close)
    assert remote.metadata == {"reset_pose": [0, 1]}
    with pytest.raises(DreamAvoidError, match="KeyError: 'pixels'"):
        remote.sample_chunk({})
    policy = DreamAvoidWrapper(remote, trigger="always", proposer="sde", selector="consensus")
    _, decisions, _ = roll(policy, landing, seed=0)
    assert [decision["intervened"] for decision in decisions] == [True] * 4
    assert policy.proposer_name == "ode"


def test_keys_build_what_their_aloha_transform_takes(their_server, plug, held):
    from openpi.policies.aloha_policy import AlohaInputs

    got = []
    url = their_server(lambda observation: got.append(AlohaInputs()(observation)) or {"actions": np.ones((2, 14))})
    keys = "keys.images.cam_high=front&keys.images.cam_left_wrist=left_wrist&keys.state=state"
    remote = load_policy(f"{url}?{keys}&layout=chw&instruction=plug+it+in")
    held.callback(remote.close)
    observation, _ = plug.reset(seed=0)
    remote.sample_chunk(observation)
    np.testing.assert_array_equal(got[0]["image"]["base_0_rgb"], observation["images"]["front"])
    assert (got[0]["prompt"], list(got[0]["image_mask"].values())) == ("plug it in", [True, True, False])
