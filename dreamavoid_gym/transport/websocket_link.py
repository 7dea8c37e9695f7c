"""A websocket to a server of openpi's protocol, which is opened again after a failure."""

import contextlib
import socket
import threading
import time
import weakref
from collections.abc import Iterator
from typing import Any

from websockets.exceptions import InvalidStatus, WebSocketException
from websockets.protocol import State
from websockets.sync.client import ClientConnection, connect

from dreamavoid_gym.transport.access import TOKEN_VARIABLE, authorization, read_token, socket_logger
from dreamavoid_gym.transport.link import Link
from dreamavoid_gym.transport.wire import MAX_MESSAGE_MIB, MEBIBYTE, OURS


class WebsocketLink(Link):
    def __init__(self, url: str, timeout: float) -> None:
        super().__init__(url, timeout)
        self._held = contextlib.ExitStack()
        self._connection, self.metadata = self._open()
        self._in_step = True  # False while a reply is owed, which would be taken for the next request's.

    def close(self) -> None:
        self._held.close()

    def ask(self, request: bytes) -> Any:
        if not self._in_step or self._connection.protocol.state is not State.OPEN:
            self._reopen()
        limit = self.metadata.get(OURS, {}).get("max_message_bytes", len(request))
        if isinstance(limit, int) and len(request) > limit:
            raise self.error(f"takes {limit:,} bytes (--max-message-mib), but this request has {len(request):,}.")
        self._in_step = False
        with self._deadline():
            self._connection.send(request)
            reply = self._connection.recv()
        if isinstance(reply, str):  # openpi's server hangs up after this.
            raise self._reported(reply)
        self._in_step = True
        return self._read(reply)

    def _reopen(self) -> None:
        self._in_step = False
        self.close()
        self._connection, metadata = self._open()
        if metadata.get(OURS, {}).get("policy") != self.metadata.get(OURS, {}).get("policy"):
            raise self._replaced()
        self.metadata = metadata

    def _open(self) -> tuple[ClientConnection, dict[str, Any]]:
        token = read_token()
        try:
            opening = connect(
                self.url,
                additional_headers={"Authorization": authorization(token)} if token else None,
                compression=None,
                max_size=MAX_MESSAGE_MIB * MEBIBYTE,
                open_timeout=self._connect_timeout,
                close_timeout=1,
                ping_interval=None,  # openpi's server answers none while it infers.
                proxy=None,
                logger=socket_logger,
            )
            connection = self._held.enter_context(opening)
            self._held.callback(weakref.finalize(self, _cut, connection.socket))  # A polite close could wait.
            greeting = connection.recv(self._connect_timeout)
        except TimeoutError:
            raise self.error(f"did not answer a connection in {self._connect_timeout:g} s.") from None
        except (OSError, EOFError, ValueError, WebSocketException) as error:
            if isinstance(error, InvalidStatus) and error.response.status_code == 401:
                raise self.error(f"refused the token: set {TOKEN_VARIABLE} to the server's.") from None
            raise self.error(f"cannot be reached: {error}") from None
        metadata = self._read(greeting) if isinstance(greeting, bytes) else None
        if not (isinstance(metadata, dict) and isinstance(metadata.get(OURS, {}), dict)):
            raise self.error("does not speak openpi's protocol: it sent no metadata.")
        return connection, metadata

    @contextlib.contextmanager
    def _deadline(self) -> Iterator[None]:
        """Cut the connection when time is up. `send` has no timeout, and blocks if a frozen server stops reading."""
        due = time.monotonic() + self._timeout
        timer = threading.Timer(self._timeout, _cut, [self._connection.socket])
        timer.start()
        try:
            yield
        except (OSError, WebSocketException) as error:
            late = time.monotonic() >= due
            raise self._stalled() if late else self.error(f"closed the connection: {error}") from None
        finally:
            timer.cancel()


def _cut(line: socket.socket) -> None:
    with contextlib.suppress(OSError):
        line.shutdown(socket.SHUT_RDWR)
