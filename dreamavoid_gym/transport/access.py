"""Who may talk to a server. The token comes only from the environment, so no SPEC, result or log holds it."""

import hmac
import ipaddress
import logging
import os
import re
import socket
from http import HTTPStatus

from websockets.asyncio.server import ServerConnection
from websockets.http11 import Request, Response

from dreamavoid_gym.errors import DreamAvoidError

TOKEN_VARIABLE = "DREAMAVOID_TOKEN"

socket_logger = logging.getLogger("dreamavoid.websockets")
socket_logger.setLevel(logging.WARNING)  # At DEBUG, websockets logs every header, and so the token.


def read_token() -> str | None:
    token = os.environ.get(TOKEN_VARIABLE) or None
    if token and not re.fullmatch(r"[!-~]+", token):
        raise DreamAvoidError(f"{TOKEN_VARIABLE} must be printable ASCII without spaces.")
    return token


def authorization(token: str) -> str:
    """Return the header that openpi's client makes of its `api_key`."""
    return f"Api-Key {token}"


class Door:
    """The addresses to listen on, and the check of each HTTP request before it becomes a websocket."""

    def __init__(self, host: str, port: int) -> None:
        if not 0 <= port <= 65535:
            raise DreamAvoidError(f"The port must be from 0 to 65535, not {port}.")
        try:
            found = socket.getaddrinfo(host or None, port, type=socket.SOCK_STREAM, flags=socket.AI_PASSIVE)
        except (OSError, UnicodeError) as error:
            raise DreamAvoidError(f"Cannot listen on {host!r}: {error}.") from None
        self.addresses = sorted({str(entry[4][0]) for entry in found})  # What is checked is what is bound.
        self._token = read_token()
        if not (self._token or all(ipaddress.ip_address(address).is_loopback for address in self.addresses)):
            raise DreamAvoidError(
                f"Other machines could reach {host!r}, so it needs a token: set {TOKEN_VARIABLE} to the same long "
                "random text for the server and its clients. openpi's client takes it as api_key."
            )

    def refusal(self, connection: ServerConnection, request: Request) -> Response | None:
        """Return the plain HTTP answer, or None to let the client in."""
        if request.path == "/healthz":
            return connection.respond(HTTPStatus.OK, "OK\n")
        # Any web page may open a websocket to loopback, but a browser always names the page in this header.
        if request.headers.get_all("Origin"):
            return connection.respond(HTTPStatus.FORBIDDEN, "Web pages may not use this server.\n")
        given = ",".join(request.headers.get_all("Authorization")).encode(errors="replace")
        if self._token and not hmac.compare_digest(given, authorization(self._token).encode()):
            return connection.respond(HTTPStatus.UNAUTHORIZED, f"Send the server's {TOKEN_VARIABLE} as api_key.\n")
        return None
