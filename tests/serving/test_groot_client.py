"""Each test runs on a stand-in, and with `-m groot` on the PolicyServer of the checkout named by GROOT_CHECKOUT."""

import contextlib
import io
import os
import re
import threading
from types import SimpleNamespace

import msgpack
import numpy as np
import pytest
import zmq

from dreamavoid_gym import DreamAvoidError, DreamAvoidWrapper, load_policy

KEYS = "keys.video.ego=top&keys.state.x=agent_pos[0:1]&keys.state.z=agent_pos[1:]&instruction=land"
MODALITIES = {
    "video": {"delta_indices": [-2, 0], "modality_keys": ["ego"]},
    "state": {"delta_indices": [0], "modality_keys": ["x", "z"]},
    "action": {"delta_indices": list(range(10)), "modality_keys": ["sideways", "down"]},
    "language": {"delta_indices": [0], "modality_keys": ["task"]},
}


class Model:
    """Answers with its groups out of order: `down` is the height it was given, and `sideways` is noise."""

    def __init__(self, config):
        self.modality_configs = {name: config(**each) for name, each in MODALITIES.items()}
        self.batches, self.hook, self.rng = [], lambda: None, np.random.default_rng(0)

    def get_modality_config(self):
        return self.modality_configs

    def reset(self, options=None):
        return {}

    def get_action(self, observation, options=None):
        self.batches.append(observation)
        self.hook()
        down = observation["state"]["z"].repeat(10, axis=1)
        return {"down": down, "sideways": self.rng.uniform(-1, 0, down.shape).astype(np.float32)}, {}


class StandInServer:
    def __init__(self, policy, host, port, api_token):
        self.policy, self.token, self.running, self.context = policy, api_token, True, zmq.Context()
        self.socket = self.context.socket(zmq.REP)
        self.socket.bind(f"tcp://{host}:{port}")

    def run(self):
        while self.running:
            request = msgpack.unpackb(self.socket.recv(), object_hook=self.decode)
            try:
                assert self.token in (None, request["api_token"]), "Unauthorized"
                self.running = request["endpoint"] != "kill"
                reply = self.running and getattr(self.policy, request["endpoint"])(**request["data"])
            except Exception as error:
                reply = {"error": str(error)}
            self.socket.send(msgpack.packb(reply, default=self.encode))

    def decode(self, entries):
        return np.load(io.BytesIO(entries["as_npy"])) if "__ndarray_class__" in entries else entries

    def encode(self, value):
        if isinstance(value, SimpleNamespace):
            return {"__ModalityConfig_class__": True, "as_json": vars(value)}
        np.save(file := io.BytesIO(), value)
        return {"__ndarray_class__": True, "as_npy": file.getvalue()}


class StandInSimWrapper:
    def __init__(self, policy):
        self.policy, self.get_modality_config, self.reset = policy, policy.get_modality_config, policy.reset

    def get_action(self, observation, options=None):
        assert isinstance(observation["task"][0], str)
        action, info = self.policy.get_action({"state": {"z": observation["state.z"]}})
        return {f"action.{name}": group for name, group in action.items()}, info


@pytest.fixture(params=["stand-in", pytest.param("checkout", marks=pytest.mark.groot)])
def groot(request, monkeypatch):
    if request.param == "stand-in":
        return SimpleNamespace(Server=StandInServer, Sim=StandInSimWrapper, model=Model(SimpleNamespace))
    if "GROOT_CHECKOUT" not in os.environ:
        pytest.skip("GROOT_CHECKOUT names no checkout")
    monkeypatch.syspath_prepend(os.environ["GROOT_CHECKOUT"])
    from gr00t.data.types import ModalityConfig
    from gr00t.policy.gr00t_policy import Gr00tPolicy, Gr00tSimPolicyWrapper
    from gr00t.policy.server_client import PolicyServer

    class Checked(Model):
        def get_action(self, observation, options=None):
            Gr00tPolicy.check_observation(self, observation)
            return super().get_action(observation, options)

    return SimpleNamespace(Server=PolicyServer, Sim=Gr00tSimPolicyWrapper, model=Checked(ModalityConfig))


@contextlib.contextmanager
def serving(groot, policy=None, port="*", token=None):
    server = groot.Server(policy or groot.model, "127.0.0.1", port, token)
    url = server.socket.last_endpoint.decode()
    thread = threading.Thread(target=server.run, daemon=True)
    thread.start()
    try:
        yield url
    finally:
        with server.context.socket(zmq.REQ) as stopper:
            stopper.connect(url)
            stopper.send(msgpack.packb({"endpoint": "kill", "api_token": token}))
            thread.join(10)
        server.context.destroy(linger=0)


def always(spec):
    return DreamAvoidWrapper(spec, trigger="always", selector="consensus", proposer="sde", candidates=5)


def test_an_episode_sends_mapped_frames_and_one_batch_for_each_intervention(groot, landing, roll):
    with serving(groot) as url:
        policy = always(f"{url}?{KEYS}")
        actions, decisions, _ = roll(policy, landing, seed=0)
    assert policy.proposer_name == "ode"
    assert [(decision["step"], decision["intervened"]) for decision in decisions] == [(0, True), (8, True), (16, True)]
    assert all(len(set(decision["scores"])) > 1 for decision in decisions)
    np.testing.assert_allclose(actions[::8, 1], [1.0, 0.6, 0.2], atol=1e-6)
    assert len(groot.model.batches) == 3
    batch = groot.model.batches[1]
    assert batch.keys() == {"video", "state", "language"}
    assert (batch["video"]["ego"].shape, batch["language"]) == ((5, 2, 32, 32, 3), {"task": [["land"]] * 5})
    np.testing.assert_allclose(batch["video"]["ego"][0, :, 0, 0, 2] / 255, [0.7, 0.6], atol=0.01)


def test_a_server_with_the_sim_wrapper_needs_no_option(groot, landing, roll):
    with serving(groot, groot.Sim(groot.model)) as url:
        actions, _, _ = roll(always(f"{url}?{KEYS}&replan=10"), landing, seed=0)
    np.testing.assert_allclose(actions[::10, 1], [1.0, 0.5], atol=1e-6)


def test_keys_that_cannot_be_guessed_are_listed_on_both_sides(groot, seen):
    with serving(groot) as url, pytest.raises(DreamAvoidError, match=r"(?s)state\.x.*agent_pos"):
        always(f"{url}?instruction=land").infer(seen)


def test_the_token_is_sent(groot, monkeypatch):
    with serving(groot, token="sesame") as url:
        with pytest.raises(DreamAvoidError, match="DREAMAVOID_TOKEN"):
            load_policy(url)
        monkeypatch.setenv("DREAMAVOID_TOKEN", "sesame")
        assert load_policy(url).frames == 3


def test_an_error_or_a_stall_stops_the_run_and_the_next_call_works(groot, seen):
    release = threading.Event()
    with serving(groot) as url:
        policy = always(f"{url}?{KEYS}&timeout=1")
        for hook, cause in [(lambda: 1 / 0, "reported an error"), (lambda: release.wait(10), "gave no reply in 1 s")]:
            groot.model.hook = hook
            with pytest.raises(DreamAvoidError, match=re.escape(f"{url} {cause}")):
                policy.infer(seen)
        release.set()
        assert policy.infer(seen | {"agent_pos": np.array([0, 0.25])})["actions"][0, 1] == 0.25


def test_a_client_works_again_after_the_server_returns_unless_the_policy_has_changed(groot, seen):
    with serving(groot) as url:
        policy, port = always(f"{url}?{KEYS}"), url.rpartition(":")[2]
        policy.infer(seen)
    with pytest.raises(DreamAvoidError, match=f"{re.escape(url)} (cannot be reached|closed the connection)"):
        policy.reset()
    with serving(groot, groot.Sim(groot.model), port):
        policy.reset()
        assert policy.infer(seen)["dreamavoid"]["intervened"]
    groot.model.modality_configs["action"].modality_keys = ["down", "sideways"]
    with serving(groot, port=port), pytest.raises(DreamAvoidError, match=r"another kind of policy|closed the conn"):
        policy.reset()


@pytest.mark.parametrize("change", [{"modality_keys": []}, {"delta_indices": [-(2**40)]}, {"delta_indices": "0"}])
def test_a_bad_modality_config_is_refused(change):
    groot = SimpleNamespace(Server=StandInServer, model=Model(SimpleNamespace))
    vars(groot.model.modality_configs["language"]).update(change)
    with serving(groot) as url, pytest.raises(DreamAvoidError, match="gave no modality config"):
        load_policy(f"{url}?{KEYS}")


def test_groups_of_different_horizons_stop_the_run(groot, seen):
    groot.model.get_action = lambda **_: ({"down": np.zeros((5, 10, 1)), "sideways": np.zeros((5, 9, 1))}, {})
    with serving(groot) as url, pytest.raises(DreamAvoidError, match="different horizons"):
        always(f"{url}?{KEYS}").infer([seen] * 3)


def test_a_dead_or_mute_server_is_named(idle_socket):
    url = f"tcp://127.0.0.1:{idle_socket.getsockname()[1]}"
    with pytest.raises(DreamAvoidError, match=re.escape(f"{url} cannot be reached")):
        load_policy(url)
    idle_socket.listen()
    with pytest.raises(DreamAvoidError, match=re.escape(f"{url} did not answer a connection in 0.2 s")):
        load_policy(f"{url}?timeout=0.2")


def test_a_server_that_dies_during_a_call_is_not_waited_for():
    with zmq.Context() as context:
        dying = context.socket(zmq.REP)
        url = f"tcp://127.0.0.1:{dying.bind_to_random_port('tcp://127.0.0.1')}"
        threading.Thread(target=lambda: dying.recv() and dying.close(linger=0), daemon=True).start()
        with pytest.raises(DreamAvoidError, match="closed the connection"):
            load_policy(url)
