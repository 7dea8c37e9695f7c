"""Any policy behind openpi's websocket protocol: metadata first, then one reply for each request."""

import asyncio
import contextlib
import logging
import threading
import time
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path
from typing import Any, cast

from websockets.asyncio.server import ServerConnection, serve
from websockets.exceptions import ConnectionClosed

from dreamavoid_gym.checkpoint import Checkpoint
from dreamavoid_gym.errors import DreamAvoidError
from dreamavoid_gym.serving.service import Service, Session
from dreamavoid_gym.transport.access import Door, socket_logger
from dreamavoid_gym.transport.wire import MAX_MESSAGE_MIB, MEBIBYTE, OURS, pack, unpack

_ERROR_LENGTH = 2000  # An error may quote the request.

logger = logging.getLogger("dreamavoid")


class PolicyServer:
    """Listens at `url`, in the background, inside a `with` block. Port 0 picks a free one.

    `policy` is an object or a SPEC. A checkpoint or a method wraps it, and a `DreamAvoidWrapper` is served as it is.
    """

    def __init__(
        self,
        policy: Any,
        checkpoint: Checkpoint | str | Path | None = None,
        *,
        method: str | None = None,
        host: str = "127.0.0.1",
        port: int = 8000,
        episode_per_connection: bool = False,
        max_candidates: int = 64,
        max_message_mib: int = MAX_MESSAGE_MIB,
    ) -> None:
        if min(max_candidates, max_message_mib) < 1:
            raise DreamAvoidError("max_candidates and max_message_mib must be at least 1.")
        self._door, self._port = Door(host, port), port  # Before a model takes minutes to load.
        self._service = Service(policy, checkpoint, method, max_candidates)
        self._episode_per_connection, self._max_bytes = episode_per_connection, max_message_mib * MEBIBYTE
        ours = self._service.describe() | {"max_message_bytes": self._max_bytes}
        # openpi's clients may need their policy's own metadata, such as ALOHA's reset pose.
        self.metadata = {**getattr(self._service.policy, "metadata", {}), OURS: ours}
        self._greeting = pack(self.metadata)

    def __enter__(self) -> "PolicyServer":
        listening: Future[tuple[Any, ...]] = Future()
        self._model_thread = ThreadPoolExecutor(1)  # Calls on one model take turns.
        self._thread = threading.Thread(target=lambda: asyncio.run(self._listen(listening)), daemon=True)
        self._thread.start()
        host, port = listening.result()[:2]
        self.url = f"ws://[{host}]:{port}" if ":" in host else f"ws://{host}:{port}"
        return self

    def __exit__(self, *_: object) -> None:
        self._loop.call_soon_threadsafe(self._stop.set)
        self._thread.join()
        self._model_thread.shutdown(cancel_futures=True)

    def wait(self) -> None:
        """Serve until Ctrl-C."""
        with contextlib.suppress(KeyboardInterrupt):
            while self._thread.is_alive():
                time.sleep(0.5)

    async def _listen(self, listening: Future[tuple[Any, ...]]) -> None:
        self._loop, self._stop = asyncio.get_running_loop(), asyncio.Event()
        try:
            server = await serve(
                self._talk,
                cast(str, self._door.addresses),  # asyncio takes a list too.
                self._port,
                process_request=self._door.refusal,
                compression=None,
                max_size=self._max_bytes,
                max_queue=1,
                close_timeout=1,
                logger=socket_logger,
            )
        except Exception as error:  # Raised in the caller's thread.
            listening.set_exception(DreamAvoidError(f"Cannot listen on port {self._port}: {error}"))
            return
        listening.set_result(next(iter(server.sockets)).getsockname())
        await self._stop.wait()
        server.close()
        await server.wait_closed()

    async def _talk(self, connection: ServerConnection) -> None:
        session = Session(self._service, self._episode_per_connection)
        with contextlib.suppress(ConnectionClosed):
            await connection.send(self._greeting)
            async for message in connection:
                await connection.send(await self._loop.run_in_executor(self._model_thread, _reply, session, message))


def _reply(session: Session, message: bytes | str) -> bytes | str:
    """Return the packed answer, or an error as text, which is how openpi's client tells them apart."""
    if isinstance(message, str):
        return "A request must be a binary msgpack frame, not text."
    try:
        started = time.perf_counter()
        answer = session.answer(unpack(message))
        return pack(answer | {"server_timing": {"infer_ms": 1000 * (time.perf_counter() - started)}})
    except DreamAvoidError as error:
        return str(error)[:_ERROR_LENGTH]
    except Exception as error:  # One bad request must not end the others' episodes.
        logger.exception("The policy failed")
        return f"The policy failed with {type(error).__name__}: {error}"[:_ERROR_LENGTH]
