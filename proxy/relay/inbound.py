"""A request that is to be relayed, and the ways in which standfast itself answers one."""

import asyncio
from collections.abc import AsyncIterator
from urllib.parse import urlsplit

from msgspec import Struct
from starlette.types import Message, Receive, Scope, Send

from ledger.caching import memoised
from proxy.pipeline.attempt import ClientRequest
from proxy.rejection import Rejection
from proxy.relay.codings import MAX_BODY
from proxy.relay.headers import RawHeaders
from proxy.relay.routing import Target, shown
from proxy.team.auth import Caller
from rewriters.dialects.dialect import Dialect

_SLOW_TO_JOIN = 8 << 20


class ClientLeft(Exception):
    pass


class Inbound(Struct):
    scope: Scope
    receive: Receive
    send: Send
    user: str
    path: str
    """As the client encoded it, without the query."""
    headers: dict[str, str]
    forwarded_headers: RawHeaders
    target: Target
    body: bytes | None = None
    """It is set once the body has been read whole."""
    caller: Caller | None = None

    async def whole_body(self) -> bytes:
        if self.body is None:
            declared = self.headers.get("content-length", "")
            if declared.isdecimal() and int(declared) > MAX_BODY:
                raise too_large()
            chunks, size, more = [], 0, True
            while more:
                chunk, more = _chunk_of(await self.receive())
                chunks.append(chunk)
                if (size := size + len(chunk)) > MAX_BODY:
                    raise too_large()
            self.body = (
                await asyncio.to_thread(b"".join, chunks) if size > _SLOW_TO_JOIN else b"".join(chunks)
            )
        return self.body

    async def chunks(self) -> AsyncIterator[bytes]:
        more = self.body is None
        if self.body:
            yield self.body
        while more:
            chunk, more = _chunk_of(await self.receive())
            yield chunk

    def request(self, dialect: Dialect, body: bytes, arrived: float, undecodable: str = "") -> ClientRequest:
        target = self.target
        return ClientRequest(
            self.user,
            dialect,
            "http" if self.scope["type"] == "http" else "ws",
            _storable_path(target.url.partition("?")[0]),
            self.headers,
            body,
            target.name,
            target.carrier_for(dialect),
            arrived,
            target.url,
            undecodable,
            self.caller,
        )


@memoised(1 << 16, weight=2)
def _storable_path(url: str) -> str:
    return urlsplit(shown(url)).path


def _chunk_of(message: Message) -> tuple[bytes, bool]:
    if message["type"] == "http.disconnect":
        raise ClientLeft
    return message["body"], message.get("more_body", False)


def too_large() -> Rejection:
    limit = f"standfast reads model requests of up to {MAX_BODY >> 20} MiB, after decoding."
    return Rejection(413, "request_too_large", f"{limit} Send less history.")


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
