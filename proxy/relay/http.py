"""Relays one HTTP request. A model request goes through the pipeline; any other is passed through as it streams."""

import asyncio
import re
import time
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import suppress
from functools import partial

from proxy.log import log
from proxy.pipeline.attempt import CLIENT_LEFT, Attempt, UpstreamReply
from proxy.pipeline.pipeline import HEAVY_BYTES, Pipeline, compute
from proxy.rejection import Rejection
from proxy.relay import codings
from proxy.relay.gated import GatedReply
from proxy.relay.headers import RawHeaders, end_to_end
from proxy.relay.inbound import ClientLeft, Inbound, too_large
from proxy.relay.tap import Tap, Tapped
from proxy.relay.upstream import Body, Response, Upstream, explain
from rewriters.dialects import dialect_for
from rewriters.dialects.dialect import Dialect
from rewriters.pins.splice import splice, spliced_parts

_STORED_RESPONSE = re.compile(r"/responses/([^/]+)$")
_LARGEST_REFUSAL = 1 << 20
_QUICK_TO_INFLATE = 4096
_QUICK_INFLATED = 1 << 20
_UNWATCHED_SECONDS = 0.01
_MOST_FALSE_ENDINGS = 3


class HttpRelay:
    def __init__(self, inbound: Inbound, pipeline: Pipeline, upstream: Upstream) -> None:
        self.inbound, self.pipeline, self.upstream = inbound, pipeline, upstream
        self._method: str = inbound.scope["method"]
        self._task = asyncio.current_task()
        self._watcher: asyncio.Handle | asyncio.Task[None] | None = None
        self._left = False
        self._recording = asyncio.Lock()
        """Held over a step in the ledger, which a client's leaving must not part from its result."""
        self._sent, self._coding = b"", inbound.headers.get("content-encoding", "")
        self._attempt: Tapped | None = None
        """The latest, which is the one that a client's leaving ends."""

    async def run(self) -> None:
        dialect = dialect_for(self.inbound.path) if self._method == "POST" else None
        try:
            await (self._relay_model(dialect) if dialect else self._pass_through())
        except (ClientLeft, asyncio.CancelledError) as stop:
            if self._left and self._task:
                self._task.uncancel()
            if self._attempt:
                await self.pipeline.settle(self._attempt.exchange, self._attempt.answer(CLIENT_LEFT))
            if not self._left and isinstance(stop, asyncio.CancelledError):
                raise
        finally:
            self._stop_watching()

    async def _relay_model(self, dialect: Dialect) -> None:
        self._sent = await self.inbound.whole_body()
        exchange = await self._admit(dialect, self._sent, self._coding)
        self._watch_client()
        while True:
            response, tap = await self._forward(exchange)
            async with response:
                if exchange.gated and response.status == 200:
                    own = self._session_header()
                    gated = GatedReply(self.pipeline, self.inbound.send, self._forward, own, self._recording)
                    return await gated.deliver(exchange, response, tap)
                start = b""
                if exchange.edits and response.status >= 400:
                    tap.feed(start := await _refusal(response))
                    if response.ended and (again := await self._again(exchange, tap)):
                        exchange = again
                        continue
                return await self._stream(response, exchange, tap, start)

    async def _admit(self, dialect: Dialect, sent: bytes, coding: str) -> Attempt:
        arrived = time.perf_counter()
        try:
            body = await _inflated(sent, coding) if coding else sent
        except codings.TooLarge:
            raise too_large() from None
        except codings.Undecodable as error:
            return await self.pipeline.admit_unreadable(self.inbound.call(dialect, sent, arrived), str(error))
        call = self.inbound.call(dialect, body, arrived)
        return await self.pipeline.admit(call)

    async def _again(self, failed: Attempt, tap: Tap) -> Attempt | None:
        async with self._recording:
            if again := await self.pipeline.again(failed, tap.answer()):
                self._attempt = Tapped(again)
        return again

    async def _forward(self, exchange: Attempt) -> tuple[Response, Tap]:
        attempt = self._attempt = Tapped(exchange)
        send = self._sender(self._headers(exchange), await self._body(exchange))
        exchange.forwarded = time.perf_counter()
        response = await self._reach(send)
        attempt.tap = Tap.of(exchange.client.dialect, response)
        return response, attempt.tap

    def _headers(self, exchange: Attempt) -> RawHeaders:
        # A server that has seen the key would answer with its first reply, or refuse a different body.
        repeated = exchange.attempt > 1 or exchange.sent_back
        dropped = (b"content-length", b"idempotency-key") if repeated else (b"content-length",)
        return [header for header in self.inbound.forwarded_headers if header[0] not in dropped]

    async def _body(self, exchange: Attempt) -> Body:
        if not exchange.edits:
            return [self._sent]
        if self._coding:
            return [await compute(self._encoded, exchange, heavy=len(exchange.client.body) > HEAVY_BYTES)]
        return spliced_parts(exchange.client.body, exchange.edits)

    def _encoded(self, exchange: Attempt) -> bytes:
        return codings.encode(splice(exchange.client.body, exchange.edits), self._coding)

    async def _pass_through(self) -> None:
        inbound = self.inbound
        has_body = inbound.headers.get("content-length", "0") != "0" or "transfer-encoding" in inbound.headers
        if not has_body:
            self._watch_client()
        stored = _STORED_RESPONSE.search(inbound.path) if self._method == "GET" else None
        waiting = self.pipeline.background.get(inbound.user, stored[1]) if stored else None
        send = self._sender(inbound.forwarded_headers, self._upload() if has_body else None)
        async with await self._reach(send) as response:
            await self._stream(
                response, waiting, Tap.of(waiting.client.dialect, response) if waiting else None
            )

    def _sender(self, headers: RawHeaders, body: Body) -> Callable[[], Awaitable[Response]]:
        return partial(self.upstream.send, self._method, self.inbound.target.url, headers, body)

    async def _reach(self, send: Callable[[], Awaitable[Response]]) -> Response:
        target = self.inbound.target
        try:
            return await send()
        except OSError as error:
            if self._left:
                raise ClientLeft from error
            rejection = Rejection(502, "upstream_unreachable", explain(error, target), self._session_header())
            log.warning("%s", rejection)
            if self._attempt:
                answer = UpstreamReply(502, rejection.body(self.inbound.path), "application/json")
                await self.pipeline.settle(self._attempt.exchange, answer)
            raise rejection from error

    async def _stream(
        self, response: Response, exchange: Attempt | None, tap: Tap | None, chunk: bytes = b""
    ) -> None:
        """Pass each chunk on as it comes. Returning early leaves the reply unfinished, which breaks it.

        `chunk` is what the tap has already been fed.
        """
        send, headers = self.inbound.send, end_to_end(response.headers) + self._session_header(exchange)
        await send({"type": "http.response.start", "status": response.status, "headers": headers})
        false_endings, whole = 0, True
        while True:
            may_end = False
            if not chunk:
                try:
                    chunk = await response.read()
                except OSError:
                    whole = False
                may_end = bool(tap and chunk and tap.feed(chunk))
            last = not whole or response.ended
            if exchange and tap and (last or (may_end and false_endings < _MOST_FALSE_ENDINGS)):
                # The client may act on the last event at once, so the ledger has to know it first.
                if early := tap.before_last_event(chunk):
                    await send({"type": "http.response.body", "body": chunk[:early], "more_body": True})
                    chunk = chunk[early:]
                async with self._recording:
                    ended = await self.pipeline.settle_if_ended(exchange, tap.answer(), anyway=last)
                false_endings += not ended
                tap.not_ended()
                if last and not (ended or tap.cut or response.delimited):
                    whole &= "event-stream" not in tap.content_type
            if last:
                self._stop_watching()
            await send({"type": "http.response.body", "body": chunk, "more_body": not (last and whole)})
            if last:
                return
            chunk = b""

    async def _upload(self) -> AsyncIterator[bytes]:
        try:
            async for chunk in self.inbound.chunks():
                yield chunk
        except ClientLeft:
            self._left = True
            raise
        self._watch_client()

    def _watch_client(self) -> None:
        # Not at once, where it would be in the way of the request.
        self._watcher = asyncio.get_running_loop().call_later(_UNWATCHED_SECONDS, self._start_watching)

    def _start_watching(self) -> None:
        self._watcher = asyncio.create_task(self._watch())

    async def _watch(self) -> None:
        while (await self.inbound.receive())["type"] != "http.disconnect":
            pass
        async with self._recording:
            self._left = True
            if self._task:
                self._task.cancel()

    def _stop_watching(self) -> None:
        if self._watcher:
            self._watcher.cancel()
            self._watcher = None  # it refers back here, which would keep the bodies until a collection

    def _session_header(self, exchange: Attempt | None = None) -> RawHeaders:
        exchange = exchange or (self._attempt.exchange if self._attempt else None)
        return [(b"x-standfast-session", exchange.session.encode())] if exchange and exchange.session else []


async def _refusal(response: Response) -> bytes:
    """The body of an error, or as much as it is sensible to hold back."""
    body = b""
    with suppress(OSError):
        while len(body) < _LARGEST_REFUSAL and (chunk := await response.read()):
            body += chunk
    return body


async def _inflated(sent: bytes, coding: str) -> bytes:
    """Off the event loop, unless it is small both before and after."""
    if len(sent) <= _QUICK_TO_INFLATE:
        with suppress(codings.TooLarge):
            return codings.decode(sent, coding, _QUICK_INFLATED)
    return await asyncio.to_thread(codings.decode, sent, coding)
