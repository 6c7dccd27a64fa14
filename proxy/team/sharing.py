"""Keeps people apart where they share the server's key: each reaches only what the provider stored for them."""

import asyncio
from collections import OrderedDict
from contextlib import suppress
from urllib.parse import parse_qsl, urlsplit

from starlette.types import Message, Receive, Send

from ledger.prompt import Reply
from proxy.pipeline.attempt import Attempt, ClientRequest, UpstreamReply
from proxy.pipeline.pipeline import HEAVY_BYTES, Pipeline, compute
from proxy.rejection import Rejection
from proxy.relay.inbound import ClientLeft, Inbound
from proxy.relay.lanes import read_frame
from proxy.relay.routing import Router
from proxy.team.holdings import Holdings
from proxy.team.references import Endpoint, Reference, endpoint_at, references_among, references_in
from proxy.visit import current
from rewriters.dialects import dialect_for
from rewriters.request import Request
from rewriters.scan import Unreadable, decode
from rewriters.values import mapping, string

_MOST_CLEARED = 50_000
_LONGEST_OPENING = 1 << 20
_CREATED = b'"response.created"'
_OVERRIDES = (b"x-http-method", b"x-method-override", b"x-original-url", b"x-rewrite-url")


class Sharing:
    def __init__(self, pipeline: Pipeline, router: Router) -> None:
        self._bases = sorted({one.base.path.rstrip("/") for one in router.providers.values()}, reverse=True)
        self._holdings = Holdings(pipeline)
        self._cleared: OrderedDict[int, None] = OrderedDict()
        """Items that have been checked. Each request repeats the last, so only its new ones are read."""
        pipeline.guards.append(self._guard)
        pipeline.watchers.append(self._watch)

    async def confine(self, inbound: Inbound, query: str) -> None:
        """Refuse the request, or fit it with what checks its messages and learns from its replies."""
        method = inbound.scope.get("method", "SOCKET")
        endpoint = self._endpoint(method, inbound)
        if endpoint is None:
            raise Rejection(
                403,
                "shared_key_not_allowed",
                "The team's key does not open this endpoint, which could reach what others have stored. "
                "Use a provider key of your own for it.",
            )
        named = [Reference(endpoint.object, "id")] if endpoint.object else []
        await self._check(inbound, named + references_among(parse_qsl(query)))
        # The upstream must read the request as it was read here, and a reply that creates must be readable.
        dropped = (*_OVERRIDES, *([b"accept-encoding"] if endpoint.creates else []))
        headers = [header for header in inbound.forwarded_headers if not header[0].startswith(dropped)]
        if method == "POST" and endpoint.body != "opaque":
            headers = [header for header in headers if header[0] != b"content-type"]
            headers.append((b"content-type", b"application/json"))
        inbound.forwarded_headers = headers
        if method == "SOCKET":
            inbound.receive = self._checking_frames(inbound, inbound.receive)
        elif endpoint.body == "json":
            await self._check_body(inbound)
        inbound.send = self._learning(inbound, inbound.send, endpoint)

    def _endpoint(self, method: str, inbound: Inbound) -> Endpoint | None:
        """By the path that the upstream will see, whichever way the client chose that upstream."""
        path = urlsplit(inbound.target.url).path
        base = next((base for base in self._bases if path.startswith(f"{base}/")), "")
        endpoint = endpoint_at(method, path.removeprefix(base))
        unguarded = endpoint and endpoint.body == "model" and not dialect_for(inbound.path)
        return None if unguarded else endpoint

    async def _check(self, inbound: Inbound, references: list[Reference]) -> None:
        await self._holdings.check(inbound.user, inbound.target.name, references)

    async def _guard(self, call: ClientRequest, request: Request | None) -> None:
        if not current.get().shared:
            return
        if request is None:
            raise _unreadable()
        scan, array = request.scan, request.dialect.array
        keys = [hash((call.user, call.upstream, array, digest)) for digest in request.digests]
        parts = [(name, span) for name, span in scan.fields.items() if name != array or not scan.ends]
        spans = zip(scan.starts, scan.ends, strict=True)
        parts += [(array, span) for key, span in zip(keys, spans, strict=True) if key not in self._cleared]
        found = await _references([(name, scan.body[start:end]) for name, (start, end) in parts])
        await self._holdings.check(call.user, call.upstream, found)
        for key in keys:
            self._cleared[key] = None
        while len(self._cleared) > _MOST_CLEARED:
            self._cleared.popitem(last=False)

    def _watch(self, exchange: Attempt, _: UpstreamReply, reply: Reply) -> None:
        call, visit, request = exchange.client, current.get(), exchange.request
        if not visit.shared or not request or not reply.id:
            return
        stores = request.scan.field("store")
        lasting = stores is True or (call.dialect.chains and stores is not False)
        self._holdings.give(call.user, call.upstream, (reply.id, *reply.stored), lasting=lasting)
        if lasting:
            visit.saving.append(asyncio.create_task(self._holdings.save()))

    async def _check_body(self, inbound: Inbound) -> None:
        try:
            body = await inbound.whole_body()
        except ClientLeft:
            raise _unreadable() from None
        if inbound.headers.get("content-encoding", "identity") != "identity":
            raise _unreadable()
        if body:
            await self._check(inbound, await _references([("", body)]))
        else:
            inbound.headers.pop("transfer-encoding", None)

    def _checking_frames(self, inbound: Inbound, receive: Receive) -> Receive:
        async def checked() -> Message:
            message = await receive()
            if message["type"] == "websocket.receive":
                data = message.get("bytes") or (message.get("text") or "").encode()
                frame = await compute(read_frame, data, heavy=len(data) > 8 * HEAVY_BYTES)
                # The guard sees the requests for a response, and may refuse one without ending the socket.
                if frame and frame.type != "response.create":
                    try:
                        await self._check(inbound, await _references([("", data)]))
                    except Rejection as rejection:
                        reason = "This message names something that is not yours, or cannot be checked."
                        await inbound.send({"type": "websocket.close", "code": 1008, "reason": reason})
                        return {"type": "websocket.disconnect", "code": 1000, "reason": rejection.code}
            return message

        return checked

    def _learning(self, inbound: Inbound, send: Send, endpoint: Endpoint) -> Send:
        visit, user, upstream = current.get(), inbound.user, inbound.target.name
        opening: bytearray | None = bytearray() if endpoint.creates or endpoint.body == "model" else None

        def learn_running(event: bytes) -> None:
            # A response may be steered or cancelled before it has ended.
            frame = read_frame(event) if _CREATED in event else None
            if frame and frame.type == "response.created" and frame.response:
                self._holdings.give(user, upstream, [frame.response.id or ""], lasting=False)

        async def learning(message: Message) -> None:
            nonlocal opening
            if message["type"] == "websocket.send":
                learn_running(message.get("bytes") or (message.get("text") or "").encode())
            elif message["type"] == "http.response.body" and opening is not None and visit.status < 300:
                opening += message["body"]
                if endpoint.creates and (created := _created(bytes(opening))):
                    self._holdings.give(user, upstream, created)
                    await self._holdings.save()
                    opening = None
                elif not endpoint.creates and b"\n" in (event := opening.partition(b"data:")[2]):
                    learn_running(bytes(event.partition(b"\n")[0]))
                    opening = None
                elif len(opening) > _LONGEST_OPENING:
                    opening = None
            # The client's next request may go to another replica, which must know by then.
            while visit.saving:
                await asyncio.shield(visit.saving.pop())
            await send(message)

        return learning


async def _references(parts: list[tuple[str, bytes]]) -> list[Reference]:
    def read() -> list[Reference]:
        return [found for field, data in parts for found in references_in(data, field)]

    try:
        return await compute(read, heavy=sum(len(data) for _, data in parts) > HEAVY_BYTES)
    except Unreadable:
        raise _unreadable() from None


def _created(body: bytes) -> list[str]:
    with suppress(Unreadable):
        return [string(mapping(decode(body)).get("id"))]
    return []


def _unreadable() -> Rejection:
    message = "The team's key goes only with a body that standfast can read. Send plain, valid JSON."
    return Rejection(400, "unreadable_request", message)
