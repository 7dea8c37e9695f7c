import http.client
import logging
import socket
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import toys
from websockets.exceptions import ConnectionClosed, InvalidStatus

from dreamavoid_gym import DreamAvoidError, DreamAvoidWrapper, load_policy
from dreamavoid_gym.serving.server import PolicyServer
from dreamavoid_gym.transport.wire import pack


def health(url):
    connection = http.client.HTTPConnection(url.removeprefix("ws://"), timeout=10)
    connection.request("GET", "/healthz")
    return connection.getresponse().status


def test_an_unwrapped_policy_gets_exactly_what_was_sent(serve, dial):
    client = dial(serve(lambda observation: observation["a"] * observation["b"].sum() * np.ones((3, 1))))
    reply = client.infer({"a": np.arange(2), "b": np.ones(5), "depth": np.full((4, 4, 3), -7.0)})
    assert reply["actions"].tolist() == [[0, 5]] * 3
    assert reply.keys() == {"actions", "server_timing"}


def test_candidates_are_seeded_and_come_from_one_encoding_and_one_batch(serve, dial, flow, model, seen):
    client = dial(serve(flow))
    assert client.metadata["dreamavoid"]["policy"]["samplers"] == ["sde", "constant-sde", "ode"]
    reply = client.infer(seen, kind="candidates", count=6, seed=np.int64(3), with_base=True)
    assert (reply["sampler"], model.encodings, set(model.batches)) == ("sde", 1, {6})
    chunks = reply["candidates"]
    np.testing.assert_allclose(chunks[0], client.infer(seen, seed=3)["actions"], atol=1e-6)

    def again(**changes):
        return client.infer(seen, **{"kind": "candidates", "count": 6, "seed": 3, "with_base": True} | changes)

    np.testing.assert_array_equal(again()["candidates"], chunks)
    for change in ({"seed": 4}, {"candidate_seed": 1}, {"noise_level": 0.9}, {"sampler": "ode"}):
        assert not np.isclose(again(**change)["candidates"][1:], chunks[1:]).all(axis=(1, 2)).any()
    assert not np.allclose(again(with_base=False, sampler="ode")["candidates"][0], chunks[0])


def test_a_black_box_offers_only_ode(serve, dial, seen):
    client = dial(serve(toys.shaky_pilot))
    assert client.metadata["dreamavoid"]["policy"]["samplers"] == ["ode"]
    assert client.infer(seen, kind="candidates")["sampler"] == "ode"
    assert "choose from ode" in client.infer(seen, kind="candidates", sampler="sde")


def test_a_bad_request_is_answered_with_its_cause_and_the_connection_goes_on(serve, dial, flow, seen):
    client = dial(serve(flow, max_candidates=10))
    for options, cause in [
        ({"kind": "candidates", "count": 11}, "--max-candidates, 10"),
        ({"count": 0}, "count must"),
        ({"kind": "dance"}, "Unknown kind"),
        ({"kind": np.zeros(2)}, "must be text"),
        ({"sampler": ["sde"]}, "must be text"),
        ({"seed": -1}, "seed must"),
        ({"step": 1.5}, "step must"),
        ({"noise_level": float("nan")}, "noise_level must"),
        ({"with_base": "no"}, "with_base must"),
        ({"sigma": 1}, "keys among"),
    ]:
        assert cause in client.infer(seen, **options)
    assert len(client.infer(seen, kind="x" * 10**6)) <= 2000
    assert client.infer({}) == "The policy failed with KeyError: 'agent_pos'"
    for frame, cause in [("hello", "binary"), (b"\xc1", "not msgpack"), (b"\x91" * 10**6, "deeper")]:
        client.connection.send(frame)
        assert cause in client.connection.recv(10)
    assert client.infer(seen)["actions"].shape == (toys.HORIZON, 2)


def test_a_chunk_that_is_not_finite_is_never_sent(serve, dial, seen):
    assert "NaN or infinity" in dial(serve(toys.broken_pilot)).infer(seen)


def test_an_oversized_message_ends_only_its_own_connection(serve, dial, seen):
    url = serve(toys.still_pilot, max_message_mib=1)
    other, big = dial(url), {"image": np.zeros(2**20, np.uint8)}
    with pytest.raises(ConnectionClosed):
        dial(url).infer(big)
    assert "actions" in other.infer(seen)
    with pytest.raises(DreamAvoidError, match="--max-message-mib"):
        DreamAvoidWrapper(url, method="base").infer(big)


def test_the_server_stays_responsive_during_a_slow_call_and_calls_take_turns(serve, dial):
    entered, release, running, crowds = threading.Event(), threading.Event(), [], []

    def slow(observation):
        running.append(observation)
        crowds.append(len(running))
        entered.set()
        release.wait(10)
        running.pop()
        return np.zeros((1, 1))

    url = serve(slow)
    clients = [dial(url), dial(url)]
    with ThreadPoolExecutor() as pool:
        calls = [pool.submit(client.infer, {}) for client in clients]
        assert entered.wait(10)
        assert health(url) == 200
        assert all(client.connection.ping().wait(10) for client in [*clients, dial(url)])
        time.sleep(0.05)  # For the second call to start, if it could.
        assert running
        release.set()
        assert all("actions" in call.result() for call in calls)
    assert crowds == [1, 1]


def test_slow_and_vanishing_clients_hold_up_neither_the_others_nor_the_end(dial):
    with PolicyServer(lambda observation: np.zeros((observation["rows"], 1)), port=0) as server:
        halfway, gone = dial(server.url), dial(server.url)
        halfway.connection.socket.sendall(b"\x82\xfe\xff\xff" + bytes(99))  # The start of a long frame.
        gone.connection.send(pack({"rows": 1}))
        gone.connection.socket.shutdown(socket.SHUT_RDWR)
        deaf = dial(server.url, max_queue=1, max_size=None, close_timeout=0)
        for _ in range(8):
            deaf.connection.send(pack({"rows": 10**6}))  # It reads none of the replies.
        other = dial(server.url)
        assert all(other.infer({"rows": 2})["actions"].shape == (2, 1) for _ in range(10))
    with pytest.raises(ConnectionClosed):
        other.infer({"rows": 2})


@pytest.mark.parametrize("host", ["0.0.0.0", "::", ""])
def test_an_address_that_others_can_reach_needs_a_token(host, monkeypatch):
    with pytest.raises(DreamAvoidError, match="needs a token"):
        PolicyServer(toys.still_pilot, host=host, port=0)  # Nothing is bound before `with`.
    monkeypatch.setenv("DREAMAVOID_TOKEN", "sesame")
    assert PolicyServer(toys.still_pilot, host=host, port=0).metadata


def test_the_token_is_checked_and_never_logged(serve, dial, seen, monkeypatch, caplog):
    monkeypatch.setenv("DREAMAVOID_TOKEN", "sesame")
    url = serve(toys.still_pilot)
    for headers in (None, {"Authorization": "Api-Key sesam"}, {"Authorization": "sesame"}):
        with pytest.raises(InvalidStatus, match="401"):
            dial(url, additional_headers=headers)
    assert health(url) == 200
    with caplog.at_level(logging.DEBUG):
        assert DreamAvoidWrapper(url, method="base").infer(seen)["actions"].shape == (toys.HORIZON, 2)
    assert "sesame" not in caplog.text
    for token, cause in [("sesame2", "refused the token"), ("sesame\n", "printable")]:
        monkeypatch.setenv("DREAMAVOID_TOKEN", token)
        with pytest.raises(DreamAvoidError, match=cause) as error:
            load_policy(url)
        assert "sesame" not in str(error.value)


@pytest.mark.parametrize("origin", ["https://example.com", "null", "http://127.0.0.1"])
def test_a_web_page_is_turned_away(serve, dial, origin):
    with pytest.raises(InvalidStatus, match="403"):
        dial(serve(toys.still_pilot), origin=origin)


def test_what_cannot_be_served_is_refused(serve, flow, checkpoint, idle_socket):
    with pytest.raises(DreamAvoidError, match="oracle"):
        serve(flow, checkpoint, method="oracle")
    with pytest.raises(DreamAvoidError, match="wrapped already"):
        serve(DreamAvoidWrapper(flow, method="consensus"), checkpoint)
    with pytest.raises(DreamAvoidError, match="needs a checkpoint"):
        serve(flow, method="dreamavoid")
    idle_socket.listen()
    with pytest.raises(DreamAvoidError, match="Cannot listen"), PolicyServer(flow, port=idle_socket.getsockname()[1]):
        pass
