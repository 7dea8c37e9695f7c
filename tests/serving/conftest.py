"""Servers and stand-ins, all on loopback ports that the tests own."""

import contextlib
import socket
import threading

import pytest
import toys
from websockets.exceptions import ConnectionClosed
from websockets.sync import client, server

from dreamavoid_gym import TorchFlowPolicy
from dreamavoid_gym.serving.server import PolicyServer
from dreamavoid_gym.transport.wire import pack, unpack


@pytest.fixture(autouse=True)
def no_token(monkeypatch):
    monkeypatch.delenv("DREAMAVOID_TOKEN", raising=False)


@pytest.fixture
def held():
    with contextlib.ExitStack() as stack:
        yield stack


@pytest.fixture
def serve(held):
    return lambda *args, **options: held.enter_context(PolicyServer(*args, port=0, **options)).url


@pytest.fixture
def model():
    return toys.Flow()


@pytest.fixture
def flow(model):
    return TorchFlowPolicy(model, encode=model.encode, noise_shape=(toys.HORIZON, 2), noise_at=1)


@pytest.fixture
def seen(landing):
    return landing.reset(seed=0)[0]


class PlainClient:
    """Does on the wire what openpi's client does. An error comes back as text."""

    def __init__(self, connection):
        self.connection, self.metadata = connection, unpack(connection.recv(10))

    def infer(self, observation, **options):
        self.connection.send(pack({**observation, "dreamavoid": options} if options else observation))
        reply = self.connection.recv(10)
        return reply if isinstance(reply, str) else unpack(reply)


@pytest.fixture
def dial(held):
    return lambda url, **options: PlainClient(held.enter_context(client.connect(url, proxy=None, **options)))


@pytest.fixture
def plain_server(held):
    """Start a stand-in for openpi's server, which hangs up after an error."""

    def start(answer, port=0, greeting=b"\x80"):
        def talk(connection):
            with contextlib.suppress(ConnectionClosed):
                connection.send(greeting)
                for message in connection:
                    reply = answer(unpack(message))
                    connection.send(reply if isinstance(reply, str | bytes) else pack(reply))
                    if isinstance(reply, str):
                        return

        listener = held.enter_context(server.serve(talk, "127.0.0.1", port, max_size=None))
        threading.Thread(target=listener.serve_forever, daemon=True).start()
        return f"ws://127.0.0.1:{listener.socket.getsockname()[1]}"

    return start


@pytest.fixture
def idle_socket():
    """It holds a port, and refuses connections until it is told to listen."""
    with socket.socket() as idle:
        idle.bind(("127.0.0.1", 0))
        yield idle
