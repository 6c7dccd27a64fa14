"""A request that is to be relayed, and the errors that standfast itself answers one with."""

from dataclasses import dataclass

from msgspec import json
from starlette.types import Receive, Scope, Send

from proxy.relay.headers import RawHeaders
from proxy.relay.routing import Target
from rewriters.dialects import error_body


@dataclass(slots=True)
class Inbound:
    scope: Scope
    receive: Receive
    send: Send
    user: str
    path: str
    """As the client encoded it, without the query."""
    headers: dict[str, str]
    forwarded_headers: RawHeaders
    target: Target


class Rejection(Exception):
    """The message names cause and remedy, and goes to the client in its dialect's shape."""

    def __init__(self, status: int, code: str, message: str, headers: RawHeaders | None = None) -> None:
        super().__init__(message)
        self.status, self.code, self.headers = status, code, headers or []

    def body(self, path: str) -> bytes:
        return json.encode(error_body(path, self.status, self.code, str(self)))


def refusal(cause: Exception) -> Rejection:
    message = f'standfast could not record this request, and `on_error` is "refuse". {cause}'
    return Rejection(503, "ledger_unavailable", message)


async def respond(scope: Scope, send: Send, status: int, headers: RawHeaders, body: bytes) -> None:
    """A whole reply, to an HTTP request or in place of a WebSocket's handshake."""
    kind = "http" if scope["type"] == "http" else "websocket.http"
    await send(
        {
            "type": f"{kind}.response.start",
            "status": status,
            "headers": [*headers, (b"content-length", b"%d" % len(body))],
        }
    )
    await send({"type": f"{kind}.response.body", "body": body})


async def reject(scope: Scope, send: Send, path: str, rejection: Rejection) -> None:
    headers = [(b"content-type", b"application/json"), *rejection.headers]
    await respond(scope, send, rejection.status, headers, rejection.body(path))
