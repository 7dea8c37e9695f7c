"""What both kinds of client share: an address, timeouts, and errors that name the server and stop a run."""

from collections.abc import Callable
from typing import Any
from urllib.parse import urlsplit

import numpy as np

from dreamavoid_gym.errors import DreamAvoidError
from dreamavoid_gym.transport.access import TOKEN_VARIABLE
from dreamavoid_gym.transport.wire import unpack

CONNECT_SECONDS = 5.0
REPLY_SECONDS = 60.0  # A JAX policy compiles during its first call.
MAX_FRAMES = 1000  # That a served policy may look back over: the client keeps them all.
_DAY = 86_400
_REPORT_LENGTH = 4000


class Link:
    def __init__(self, url: str, timeout: float) -> None:
        if "@" in url:
            raise DreamAvoidError(f"An address is saved with results, so it takes no password: set {TOKEN_VARIABLE}.")
        try:
            parts = urlsplit(url)
            complete = parts.hostname and (parts.port or parts.scheme == "wss")
        except ValueError:
            complete = False
        if not complete:
            raise DreamAvoidError(f"Write a server's address as ws://HOST:PORT or tcp://HOST:PORT, not {url}.")
        if not 0 < timeout <= _DAY:
            raise DreamAvoidError(f"timeout must be above 0 and at most {_DAY} seconds, not {timeout}.")
        self.url, self._timeout, self._connect_timeout = url, timeout, min(timeout, CONNECT_SECONDS)

    def error(self, problem: str) -> DreamAvoidError:
        return DreamAvoidError(f"The policy server at {self.url} {problem}")

    def numbers(self, reply: Any, key: str, ndim: int, count: int | None = None) -> np.ndarray:
        """Return the array under `key`, which must have `ndim` axes, and `count` rows if that is given."""
        if not (isinstance(reply, dict) and key in reply):
            found = list(reply) if isinstance(reply, dict) else type(reply).__name__
            raise self.error(f"sent no {key!r}, only {found!s:.300}.")
        array = reply[key]
        if not (isinstance(array, np.ndarray) and array.dtype.kind in "fiu" and array.size):
            raise self.error(f"sent {key!r} that is not an array of numbers.")
        if array.ndim != ndim or count not in (None, len(array)):
            expected = "(horizon, action_dim)" if count is None else f"({count}, horizon, action_dim)"
            raise self.error(f"sent {key!r} of shape {array.shape}, not {expected}.")
        return array

    def _read(self, message: bytes, decode: Callable[[dict[Any, Any]], Any] | None = None) -> Any:
        try:
            return unpack(message, decode)
        except DreamAvoidError as error:
            raise self.error(f"speaks another protocol. {error}") from None

    def _reported(self, text: str, hint: str = "") -> DreamAvoidError:
        """A traceback ends in its cause. Control characters are spelled out, as this goes to a terminal."""
        lines = (line if line.isprintable() else repr(line)[1:-1] for line in text[-_REPORT_LENGTH:].splitlines())
        return self.error("\n".join([f"reported an error{hint}:", *lines]))

    def _stalled(self) -> DreamAvoidError:
        return self.error(f"gave no reply in {self._timeout:g} s. If it is only slow, add ?timeout=SECONDS.")

    def _replaced(self) -> DreamAvoidError:
        return self.error("came back with another kind of policy. Load the policy again.")
