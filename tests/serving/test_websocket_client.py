import contextlib
import re
import socket
import threading

import numpy as np
import pytest
import toys
from websockets.server import ServerProtocol

from dreamavoid_gym import CallablePolicy, DreamAvoidError, DreamAvoidWrapper, load_policy
from dreamavoid_gym.evaluation.outcome import run_episode
from dreamavoid_gym.evaluation.setup import Setup, Task
from dreamavoid_gym.serving.server import PolicyServer
from dreamavoid_gym.transport.wire import pack

CHUNK = {"actions": np.zeros((toys.HORIZON, 2))}


def always(policy, **options):
    return DreamAvoidWrapper(policy, trigger="always", selector="consensus", **options)


def port_of(url):
    return int(url.rpartition(":")[2])


def test_every_decision_is_one_request(serve, flow, model, landing, roll):
    url = serve(flow)
    roll(DreamAvoidWrapper(url, method="base"), landing, seed=0)
    assert (model.encodings, set(model.batches)) == (4, {1})
    model.batches.clear()
    policy = always(url)
    _, decisions, _ = roll(policy, landing, seed=0)
    assert (model.encodings, set(model.batches), policy.proposer_name) == (8, {8}, "sde")
    assert all(decision["intervened"] for decision in decisions)


@pytest.mark.parametrize("black_box", [False, True])
def test_runs_repeat_and_methods_are_paired(serve, flow, landing, roll, black_box):
    remote = load_policy(serve(toys.shaky_pilot if black_box else flow))
    assert always(remote).proposer_name == ("ode" if black_box else "sde")
    first, again, other = (roll(always(remote), landing, seed)[0] for seed in (1, 1, 2))
    np.testing.assert_array_equal(first, again)
    assert not np.allclose(first, other)
    keeps_base = DreamAvoidWrapper(remote, trigger="always", selector=lambda _, chunks: -np.arange(len(chunks)))
    base = roll(DreamAvoidWrapper(remote, method="base"), landing, 1)[0]
    np.testing.assert_allclose(roll(keeps_base, landing, 1)[0], base, atol=1e-5)


def test_a_wrapped_server_gives_this_client_the_policy_itself(serve, flow, landing, roll):
    bare, wrapped = serve(flow), serve(flow, method="consensus")
    for build in (always, lambda url: DreamAvoidWrapper(url, method="base")):
        np.testing.assert_array_equal(roll(build(wrapped), landing, 1)[0], roll(build(bare), landing, 1)[0])


def test_frames_tuples_replan_and_resets_reach_the_served_policy(serve):
    class Echo:
        frames, replan, resets = 2, 1, 0

        def reset(self):
            self.resets += 1

        def sample_chunk(self, frames):
            assert all(isinstance(frame, tuple) for frame in frames)
            return np.array([[frames[0][1], frames[1][1], self.resets]] * 3)

    policy = DreamAvoidWrapper(serve(Echo()), method="base")
    assert [policy((np.ones(2), step)).tolist() for step in (5, 6)] == [[5, 5, 1], [5, 6, 1]]
    policy.reset()
    assert policy((np.ones(2), 7)).tolist() == [7, 7, 2]


def test_results_call_a_stock_servers_candidates_ode(plain_server, plug_id, checkpoint):
    url = plain_server(lambda observation: {"actions": np.tile(observation["state"], (24, 1))})
    setup = Setup(Task("plug", plug_id, {"max_episode_steps": 3}), url, checkpoint.folder)
    assert always(setup.policy, proposer="sde").proposer_name == "ode"
    with contextlib.closing(setup):
        result = run_episode(setup, "gpc-rank", 0)
    assert (result.proposer, result.interventions, result.error) == ("ode", 1, None)


def test_a_stock_server_gets_the_observation_as_it_is_or_as_keys_say(plain_server, seen):
    got = []
    url = plain_server(lambda observation: got.append(observation) or CHUNK)
    image, state = seen["pixels"]["top"], seen["agent_pos"]
    for query, expected in [
        ("", seen | {"task": "land"}),
        ("instruction=go+down", seen | {"task": "land", "prompt": "go down"}),
        (
            "keys.images.cam_high=top&keys.state=agent_pos&layout=chw",
            {"images": {"cam_high": image.transpose(2, 0, 1)}, "state": state, "prompt": "land"},
        ),
        (
            r"keys.observation/image=pixels.top&keys.a\.b=agent_pos[1:],agent_pos&keys.prompt=task",
            {"observation/image": image, "a.b": state[[1, 0, 1]], "prompt": "land"},
        ),
    ]:
        load_policy(f"{url}?{query}").sample_chunk(seen | {"task": "land"})
        np.testing.assert_equal(got.pop(), expected)
    for query, cause in [("keys.image=side", r"pixels\.top"), ("layout=chw", "keys.SERVER_KEY"), ("layout=x", "hwc")]:
        with pytest.raises(DreamAvoidError, match=cause):
            load_policy(f"{url}?{query}").sample_chunk(seen)


@pytest.mark.parametrize(
    ("reply", "cause"),
    [
        ("Traceback: KeyError: 'state'", "KeyError: 'state'"),
        pytest.param("x" * 10**6 + "\n\x1b[2JOSError", r"error:\nx{3000,4000}\n\\x1b\[2JOSError", id="long"),
        pytest.param(b"\x91" * 10**6, "nests deeper", id="deep"),
        ({"action": 1}, "sent no 'actions'"),
        ({"actions": np.zeros(3)}, r"shape \(3,\)"),
        (b"\xc1", "another protocol"),
        (CHUNK | {"dreamavoid": {}}, "wrapped again"),
    ],
)
def test_a_bad_reply_in_an_intervention_stops_the_run_and_the_next_call_works(plain_server, seen, reply, cause):
    replies = [CHUNK, reply]
    policy = always(plain_server(lambda _: replies.pop(0) if replies else CHUNK))
    with pytest.raises(DreamAvoidError, match=cause):
        policy.infer(seen)
    assert policy.infer(seen)["dreamavoid"]["intervened"]


@pytest.mark.parametrize(
    ("ours", "cause"),
    [
        (5, "sent no metadata"),
        ({"protocol": 2}, "version 2 of the protocol"),
        ({"protocol": 1}, "describes its policy as None"),
        ({"protocol": 1, "policy": {"samplers": [], "frames": 2**40, "replan": 1, "default_replan": 1}}, "describes"),
    ],
)
def test_a_bad_greeting_is_refused(plain_server, ours, cause):
    with pytest.raises(DreamAvoidError, match=cause):
        load_policy(plain_server(None, greeting=pack({"dreamavoid": ours})))


def test_a_dead_or_mute_server_is_named(idle_socket):
    url = f"ws://127.0.0.1:{idle_socket.getsockname()[1]}"
    with pytest.raises(DreamAvoidError, match=re.escape(f"{url} cannot be reached")):
        load_policy(url)
    idle_socket.listen()
    with pytest.raises(DreamAvoidError, match=re.escape(f"{url} did not answer a connection in 0.2 s")):
        load_policy(f"{url}?timeout=0.2")


def test_a_stalled_server_is_named_and_its_late_reply_is_not_taken_for_the_next(serve):
    release = threading.Event()
    url = serve(CallablePolicy(lambda observation: release.wait(10) * np.full((1, 1), observation)))
    policy = always(f"{url}?timeout=1")
    with pytest.raises(DreamAvoidError, match=re.escape(f"{url} gave no reply in 1 s")):
        policy.infer(1)
    release.set()
    assert policy.infer(2)["actions"].item() == 2


def test_a_server_that_stops_reading_does_not_block_a_large_request(idle_socket, held):
    def greet_and_freeze():
        peer, protocol = held.enter_context(idle_socket.accept()[0]), ServerProtocol()
        protocol.receive_data(peer.recv(65536))
        protocol.send_response(protocol.accept(protocol.events_received()[0]))
        protocol.send_binary(b"\x80")
        peer.sendall(b"".join(protocol.data_to_send()))

    idle_socket.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 4096)
    idle_socket.listen()
    threading.Thread(target=greet_and_freeze, daemon=True).start()
    remote = load_policy(f"ws://127.0.0.1:{idle_socket.getsockname()[1]}?timeout=1")
    with pytest.raises(DreamAvoidError, match="gave no reply"):
        remote.sample_chunk({"image": np.zeros(20_000_000, np.uint8)})


def test_a_client_works_again_after_the_server_returns_unless_the_policy_has_changed(flow, seen):
    with PolicyServer(flow, port=0) as server:
        policy, port = always(server.url), port_of(server.url)
    with pytest.raises(DreamAvoidError, match=re.escape(server.url)):
        policy.infer(seen)
    with PolicyServer(toys.still_pilot, port=port):
        for _ in range(2):
            with pytest.raises(DreamAvoidError, match="another kind of policy"):
                policy.infer(seen)
    for _ in range(2):
        with PolicyServer(flow, port=port):
            assert policy.infer(seen)["dreamavoid"]["intervened"]


@pytest.mark.parametrize("scheme", ["ws", "tcp"])
@pytest.mark.parametrize(
    ("address", "cause"),
    [
        ("{}:x", "HOST:PORT"),
        ("me:sesame@{}", "DREAMAVOID_TOKEN"),
        ("{}?token=sesame", "Unknown"),
        ("{}?timeout=0", "0"),
    ],
)
def test_a_bad_address_is_refused_without_repeating_a_secret(idle_socket, scheme, address, cause):
    with pytest.raises(DreamAvoidError, match=cause) as error:
        load_policy(f"{scheme}://" + address.format(f"127.0.0.1:{idle_socket.getsockname()[1]}"))
    assert "sesame" not in str(error.value)
    assert "reached" not in str(error.value)
