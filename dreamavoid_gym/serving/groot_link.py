"""A ZeroMQ socket to Isaac-GR00T's PolicyServer, which is opened again after a failure."""

import contextlib
import io
import weakref
from typing import Any

import msgpack
import numpy as np
import zmq
from zmq.utils.monitor import recv_monitor_message

from dreamavoid_gym.transport.access import TOKEN_VARIABLE, read_token
from dreamavoid_gym.transport.link import Link
from dreamavoid_gym.transport.wire import MAX_MESSAGE_MIB, MEBIBYTE

# ZeroMQ retries for ever and in silence. Only its events tell a dead server from a slow one.
_EVENTS = zmq.EVENT_HANDSHAKE_SUCCEEDED | zmq.EVENT_CONNECT_RETRIED | zmq.EVENT_DISCONNECTED


class GrootLink(Link):
    def __init__(self, url: str, timeout: float) -> None:
        super().__init__(url, timeout)
        self._held = contextlib.ExitStack()
        weakref.finalize(self, self._held.close)
        self._in_step = False  # False while a reply is owed, as the socket then refuses to send.
        self.modalities = self._open()

    def close(self) -> None:
        self._in_step = False
        self._held.close()

    def call(self, endpoint: str, **data: Any) -> Any:
        if (not self._in_step or self._events.poll(0)) and self._open() != self.modalities:
            self.close()
            raise self._replaced()
        return self._exchange(endpoint, data)

    def _open(self) -> Any:
        self.close()
        self.takes_flat_keys: bool | None = None  # Learned from a reply, and so forgotten with the connection.
        context = zmq.Context()
        self._held.callback(context.destroy, linger=0)
        self._socket = context.socket(zmq.REQ)
        self._socket.setsockopt(zmq.MAXMSGSIZE, MAX_MESSAGE_MIB * MEBIBYTE)
        self._socket.setsockopt(zmq.IPV6, "[" in self.url)
        self._events = self._socket.get_monitor_socket(_EVENTS)
        self._held.callback(self._events.close, linger=0)
        self._held.callback(self._socket.close, linger=0)
        self._held.callback(self._socket.disable_monitor)
        try:
            self._socket.connect(self.url)
        except zmq.ZMQError as error:
            raise self.error(f"cannot be reached: {error}") from None
        if not self._events.poll(round(1000 * self._connect_timeout)):
            raise self.error(f"did not answer a connection in {self._connect_timeout:g} s.")
        if recv_monitor_message(self._events)["event"] != zmq.EVENT_HANDSHAKE_SUCCEEDED:
            raise self.error("cannot be reached: no GR00T server listens there.")
        return self._exchange("get_modality_config", {})

    def _exchange(self, endpoint: str, data: dict[str, Any]) -> Any:
        self._in_step = False
        request = msgpack.packb({"endpoint": endpoint, "data": data, "api_token": read_token()}, default=encode_array)
        with contextlib.suppress(zmq.Again):  # The connection has just been lost, which the events will say.
            self._socket.send(request, zmq.NOBLOCK, copy=False)
        ready = zmq.select([self._socket, self._events], [], [], self._timeout)[0]
        if self._socket not in ready:
            raise self.error("closed the connection.") if ready else self._stalled()
        reply = self._read(self._socket.recv(), decode_object)
        self._in_step = True
        if isinstance(reply, dict) and "error" in reply:
            hint = f" (set {TOKEN_VARIABLE} to its api_token)" if "Unauthorized" in str(reply["error"]) else ""
            raise self._reported(str(reply["error"]), hint)
        return reply


def encode_array(array: np.ndarray) -> dict[str, Any]:
    file = io.BytesIO()
    np.save(file, array, allow_pickle=False)
    return {"__ndarray_class__": True, "as_npy": file.getbuffer()}


def decode_object(entries: dict[Any, Any]) -> Any:
    if "__ndarray_class__" in entries:
        try:
            return np.lib.format.read_array(io.BytesIO(entries["as_npy"]), allow_pickle=False)
        except Exception as error:  # numpy parses the header as Python, and allocates whatever shape it claims.
            raise ValueError(f"an array is damaged: {error!r:.200}") from None
    return entries["as_json"] if "__ModalityConfig_class__" in entries else entries
