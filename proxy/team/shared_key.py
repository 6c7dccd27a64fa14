"""Keeps apart the users who share the server's provider key: each reaches only what was stored for them."""

import asyncio
from collections.abc import Iterable
from contextlib import suppress
from urllib.parse import parse_qsl, urlsplit

from cachetools import FIFOCache

from ledger.prompt import Reply
from proxy.rejection import Rejection
from proxy.team.credentials import RawHeaders, StrippedRequest
from proxy.team.holdings import Holdings
from rewriters.dialects import dialect_for
from rewriters.dialects.frames import read_frame
from rewriters.references import Endpoint, Reference, endpoint_at, references_among, references_in
from rewriters.request import Request
from rewriters.scan import Unreadable, decode
from rewriters.values import mapping, string

_MOST_CLEARED = 50_000
_LONGEST_OPENING = 1 << 20
_HEAVY_BYTES = 96 << 10
"""More JSON than this is read off the event loop."""
_OVERRIDES = (b"x-http-method", b"x-method-override", b"x-original-url", b"x-rewrite-url")


class SharedKey:
    def __init__(self, holdings: Holdings, upstream_urls: Iterable[str]) -> None:
        self.holdings = holdings
        self.cleared: FIFOCache[int, None] = FIFOCache(_MOST_CLEARED)
        """The items that have passed a check. Each request repeats the last, so only new items are read."""
        self._bases = sorted({urlsplit(url).path.rstrip("/") for url in upstream_urls}, reverse=True)

    async def open(
        self, user: str, method: str, request: StrippedRequest, url: str, upstream: str
    ) -> "SharedKeyUse":
        """Check the endpoint, and the ids in the path and the query. `url` is what the upstream will see."""
        path = urlsplit(url).path
        base = next((base for base in self._bases if path.startswith(f"{base}/")), "")
        endpoint = endpoint_at(method, path.removeprefix(base))
        # A model request is checked in the pipeline, so it must be one that the relay sends there.
        if endpoint is None or (endpoint.body == "model" and not dialect_for(request.path)):
            raise Rejection(
                403,
                "shared_key_not_allowed",
                "The team's key does not open this endpoint, which could reach what others have stored. "
                "Use a provider key of your own for it.",
            )
        named = [Reference(endpoint.object, "id")] if endpoint.object else []
        await self.holdings.check(user, upstream, named + references_among(parse_qsl(request.query)))
        return SharedKeyUse(self, user, upstream, method, endpoint)


class SharedKeyUse:
    """One request or socket on the shared key. It checks what the client names, and learns ids from replies."""

    def __init__(self, key: SharedKey, user: str, upstream: str, method: str, endpoint: Endpoint) -> None:
        self.endpoint, self._method = endpoint, method
        self._holdings, self._cleared, self._user, self._upstream = key.holdings, key.cleared, user, upstream
        self._opening = bytearray() if endpoint.creates or endpoint.body == "model" else None
        """The start of an HTTP reply, for as long as a new id may still be found in it."""

    def confine(self, headers: RawHeaders) -> RawHeaders:
        """The upstream must read the request as it was read here, and a reply with a new id must be readable."""
        dropped = (*_OVERRIDES, *([b"accept-encoding"] if self.endpoint.creates else []))
        headers = [header for header in headers if not header[0].startswith(dropped)]
        if self._method == "POST" and self.endpoint.body != "opaque":
            headers = [header for header in headers if header[0] != b"content-type"]
            headers.append((b"content-type", b"application/json"))
        return headers

    async def check_request(self, request: Request | None) -> None:
        if request is None:
            raise _unreadable()
        scan, array = request.scan, request.dialect.array
        keys = [hash((self._user, self._upstream, array, digest)) for digest in request.digests]
        spans = zip(scan.starts, scan.ends, strict=True)
        new = {key: span for key, span in zip(keys, spans, strict=True) if key not in self._cleared}
        parts = [(name, span) for name, span in scan.fields.items() if name != array or not scan.ends]
        parts += [(array, span) for span in new.values()]
        await self._check([(name, scan.body[start:end]) for name, (start, end) in parts])
        self._cleared.update(dict.fromkeys(new))

    async def check_body(self, body: bytes, coding: str) -> None:
        """Check a JSON body that is no model request."""
        if coding != "identity":
            raise _unreadable()
        if body:
            await self._check([("", body)])

    async def check_message(self, data: bytes) -> None:
        """Check a socket's message. The pipeline checks those that ask for a response, or cannot be read."""
        heavy = len(data) > 8 * _HEAVY_BYTES
        frame = await asyncio.to_thread(read_frame, data) if heavy else read_frame(data)
        if frame and frame.type != "response.create":
            await self._check([("", data)])

    async def see_reply(self, data: bytes) -> None:
        """Learn a new object's id, or that of a running response, which the client may steer or cancel."""
        if self._method == "SOCKET":
            return self._learn_running(data)
        if self._opening is None:
            return None
        self._opening += data
        if self.endpoint.creates and (created := _object_in(bytes(self._opening))) is not None:
            self._opening = None
            await self._save([string(created.get("id"))])
        elif not self.endpoint.creates and b"\n" in (event := self._opening.partition(b"data:")[2]):
            self._opening = None
            self._learn_running(bytes(event.partition(b"\n")[0]))
        elif len(self._opening) > _LONGEST_OPENING:
            self._opening = None
        return None

    async def record_reply(self, request: Request, reply: Reply) -> None:
        ids, stores = (reply.id, *reply.stored), request.scan.field("store")
        if stores is True or (request.dialect.chains and stores is not False):
            await self._save(ids)
        else:
            self._holdings.give(self._user, self._upstream, ids, lasting=False)

    async def _check(self, parts: list[tuple[str, bytes]]) -> None:
        def read() -> list[Reference]:
            return [found for field, data in parts for found in references_in(data, field)]

        try:
            heavy = sum(len(data) for _, data in parts) > _HEAVY_BYTES
            references = await asyncio.to_thread(read) if heavy else read()
        except Unreadable:
            raise _unreadable() from None
        await self._holdings.check(self._user, self._upstream, references)

    async def _save(self, ids: Iterable[str]) -> None:
        # The client's next request may go to another replica, which must know the ids by then.
        self._holdings.give(self._user, self._upstream, ids)
        await asyncio.shield(self._holdings.save())

    def _learn_running(self, data: bytes) -> None:
        frame = read_frame(data) if b'"response.created"' in data else None
        if frame and frame.type == "response.created":
            self._holdings.give(self._user, self._upstream, [frame.response_id], lasting=False)


def _object_in(data: bytes) -> dict[str, object] | None:
    with suppress(Unreadable):
        return mapping(decode(data))
    return None


def _unreadable() -> Rejection:
    message = "The team's key goes only with a body that standfast can read. Send plain, valid JSON."
    return Rejection(400, "unreadable_request", message)
