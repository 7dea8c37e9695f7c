"""DreamDojo behind a websocket: its layout first, then frames for each batch of candidates."""

import contextlib
import logging
import socket
import threading
from collections.abc import Callable
from dataclasses import asdict
from typing import Any, cast

import numpy as np
from websockets.exceptions import ConnectionClosed
from websockets.protocol import State
from websockets.sync.server import ServerConnection, serve

from dreamavoid_gym.dreams.clip import FRAMES
from dreamavoid_gym.dreams.dreamdojo.layout import ACTION_SIZE, HEIGHT, MOST_PICTURES, WIDTH, Layout
from dreamavoid_gym.dreams.dreamdojo.models import Generate
from dreamavoid_gym.errors import DreamAvoidError
from dreamavoid_gym.transport.access import Door, socket_logger
from dreamavoid_gym.transport.wire import MAX_MESSAGE_MIB, MEBIBYTE, OURS, pack, unpack

logger = logging.getLogger("dreamavoid")


class DreamServer:
    """Listens at `url`, in the background, inside a `with` block. Port 0 picks a free one."""

    def __init__(self, load: Callable[[], Generate], layout: Layout, host: str = "127.0.0.1", port: int = 8020) -> None:
        door = Door(host, port)  # Before a model takes minutes to load.
        address = door.addresses[0]
        try:
            self._server = serve(
                self._talk,
                address,
                port,
                family=socket.AF_INET6 if ":" in address else socket.AF_INET,
                process_request=cast(Any, door.refusal),
                compression=None,
                max_size=MAX_MESSAGE_MIB * MEBIBYTE,
                ping_interval=None,
                close_timeout=1,
                logger=socket_logger,
            )
        except OSError as error:
            raise DreamAvoidError(f"Cannot listen on port {port}: {error}") from None
        self.url = f"dreamdojo://{f'[{address}]' if ':' in address else address}:{self._server.socket.getsockname()[1]}"
        # A link compares "policy" when it reconnects, and so refuses a server that came back with another layout.
        self._greeting, self._turn = pack({OURS: {"policy": {"dreamdojo": asdict(layout)}}}), threading.Lock()
        try:
            self._generate = load()
        except BaseException:
            self._server.socket.close()
            raise
        self.thread = threading.Thread(target=self._server.serve_forever, daemon=True)

    def __enter__(self) -> "DreamServer":
        self.thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._server.shutdown()
        self.thread.join()

    def _talk(self, connection: ServerConnection) -> None:
        with contextlib.suppress(ConnectionClosed):
            connection.send(self._greeting)
            for message in connection:
                connection.send(self._reply(connection, message))

    def _reply(self, connection: ServerConnection, message: bytes | str) -> bytes | str:
        """Return the packed frames, or an error as text."""
        try:
            pictures, actions, frames = _checked(unpack(message) if isinstance(message, bytes) else None)
            dreams = []
            for one in zip(pictures, actions, strict=True):
                with self._turn:
                    if connection.protocol.state is not State.OPEN:  # A batch can hold the GPU for many minutes.
                        raise DreamAvoidError("The client has gone.")
                    dreams.append(self._generate(*one)[frames])
            return pack({"frames": np.stack(dreams)})
        except DreamAvoidError as error:
            return str(error)
        except Exception as error:  # One bad request must not end the others' episodes.
            logger.exception("DreamDojo failed")
            return f"DreamDojo failed with {type(error).__name__}: {error}"


def _checked(request: Any) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    parts = [request.get(key) if isinstance(request, dict) else None for key in ("pictures", "actions", "frames")]
    pictures, actions, frames = (part if isinstance(part, np.ndarray) else np.empty(()) for part in parts)
    finite = actions.dtype.kind == "f" and (np.abs(actions) <= np.finfo(np.float32).max).all()
    if not (finite and actions.shape[1:] == (FRAMES - 1, ACTION_SIZE)):
        raise DreamAvoidError(f'A request needs "actions": finite floats, (candidates, {FRAMES - 1}, {ACTION_SIZE}).')
    if pictures.dtype != np.uint8 or pictures.shape not in [(count, HEIGHT, WIDTH, 3) for count in (1, len(actions))]:
        raise DreamAvoidError(f'A request needs "pictures": uint8, (candidates or 1, {HEIGHT}, {WIDTH}, 3).')
    if not (frames.ndim == 1 and frames.dtype.kind in "iu" and ((frames >= 0) & (frames < FRAMES)).all()):
        raise DreamAvoidError(f'A request needs "frames": whole numbers from 0 to {FRAMES - 1}.')
    if not 0 < len(actions) * len(frames) <= MOST_PICTURES:
        raise DreamAvoidError(f"A request may ask for 1 to {MOST_PICTURES} frames in all.")
    return np.broadcast_to(pictures, (len(actions), *pictures.shape[1:])), actions.astype(np.float32), frames
