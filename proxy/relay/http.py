"""Relays one HTTP request. A model request goes through the pipeline; any other is passed through as it streams."""

import asyncio
import re
import time
from collections.abc import AsyncIterator
from contextlib import suppress
from functools import partial

import aiohttp

from proxy.journal import log
from proxy.pipeline.exchange import CLIENT_LEFT, Answer, Exchange
from proxy.pipeline.pipeline import HEAVY_BYTES, Pipeline, compute
from proxy.relay import codings
from proxy.relay.gated import GatedReply
from proxy.relay.headers import RawHeaders, end_to_end
from proxy.relay.inbound import Inbound, Rejection
from proxy.relay.tap import Tap
from proxy.relay.upstream import BROKEN, Upstream, before_the_break, explain, is_delimited
from rewriters.dialects import dialect_for
from rewriters.dialects.dialect import Dialect
from rewriters.pins.splice import splice

_STORED_RESPONSE = re.compile(r"/responses/([^/]+)$")
_LARGEST_REFUSAL = 1 << 20
_QUICK_TO_INFLATE = 4096
_QUICK_INFLATED = 1 << 20
_MOST_FALSE_ENDINGS = 3


class _ClientLeft(Exception):
    pass


class HttpRelay:
    def __init__(self, inbound: Inbound, pipeline: Pipeline, upstream: Upstream) -> None:
        self.inbound, self.pipeline, self.upstream = inbound, pipeline, upstream
        self._method: str = inbound.scope["method"]
        self._task = asyncio.current_task()
        self._watcher: asyncio.Task[None] | None = None
        self._left = False
        self._recording = asyncio.Lock()
        """Held over a step in the ledger, which a client's leaving must not part from its result."""
        self._sent, self._coding = b"", inbound.headers.get("content-encoding", "")
        self._exchange: Exchange | None = None
        self._tap: Tap | None = None

    async def run(self) -> None:
        dialect = dialect_for(self.inbound.path) if self._method == "POST" else None
        try:
            await (self._relay_model(dialect) if dialect else self._pass_through())
        except (_ClientLeft, asyncio.CancelledError) as stop:
            if self._left and self._task:
                self._task.uncancel()
            if self._exchange:
                answer = self._tap.answer(CLIENT_LEFT) if self._tap else Answer(CLIENT_LEFT)
                await self.pipeline.settle(self._exchange, answer)
            if not self._left and isinstance(stop, asyncio.CancelledError):
                raise
        finally:
            self._stop_watching()

    async def _relay_model(self, dialect: Dialect) -> None:
        self._sent = await self._whole_body()
        exchange = self._exchange = await self._admit(dialect, self._sent, self._coding)
        self._watch_client()
        while True:
            async with await self._forward(exchange) as response:
                if exchange.gated and response.status == 200:
                    own = self._session_header(exchange)
                    gated = GatedReply(self.pipeline, self.inbound.send, self._forward, own, self._recording)
                    streams = exchange.request and exchange.request.scan.field("stream") is True
                    is_stream = streams and "json" not in response.headers.get("content-type", "")
                    return await (gated.streamed if is_stream else gated.whole)(response, exchange)
                tap = self._tap = Tap.of(exchange, response)
                start = b""
                if exchange.edits and response.status >= 400:
                    tap.feed(start := await _refusal(response))
                    if response.content.at_eof() and (again := await self._again(exchange, tap)):
                        exchange = again
                        continue
                return await self._stream(response, exchange, start)

    async def _again(self, failed: Exchange, tap: Tap) -> Exchange | None:
        async with self._recording:
            if again := await self.pipeline.again(failed, tap.answer()):
                self._exchange, self._tap = again, None
        return again

    async def _forward(self, exchange: Exchange) -> aiohttp.ClientResponse:
        self._exchange, self._tap = exchange, None
        body = splice(exchange.call.body, exchange.edits) if exchange.edits else self._sent
        if exchange.edits and self._coding:
            body = await compute(codings.encode, body, self._coding, heavy=len(body) > HEAVY_BYTES)
        headers = [header for header in self.inbound.forwarded_headers if header[0] != b"content-length"]
        # A server that has seen the key would answer with its first reply, or refuse a different body.
        if exchange.attempt > 1 or exchange.sent_back:
            headers = [header for header in headers if header[0] != b"idempotency-key"]
        exchange.forwarded = time.perf_counter()
        return await self._send(headers, body)

    async def _admit(self, dialect: Dialect, sent: bytes, coding: str) -> Exchange:
        call = partial(self.inbound.call, dialect, arrived=time.perf_counter())
        try:
            body = await _inflated(sent, coding) if coding else sent
        except codings.TooLarge:
            raise too_large() from None
        except codings.Undecodable as error:
            return await self.pipeline.admit_unreadable(call(sent), str(error))
        return await self.pipeline.admit(call(body))

    async def _pass_through(self) -> None:
        inbound = self.inbound
        has_body = inbound.headers.get("content-length", "0") != "0" or "transfer-encoding" in inbound.headers
        if not has_body:
            self._watch_client()
        stored = _STORED_RESPONSE.search(inbound.path) if self._method == "GET" else None
        waiting = self.pipeline.in_background(inbound.user, stored[1]) if stored else None
        async with await self._send(
            inbound.forwarded_headers, self._upload() if has_body else None
        ) as response:
            self._tap = Tap.of(waiting, response) if waiting else None
            await self._stream(response, waiting)

    async def _send(
        self, headers: RawHeaders, body: bytes | AsyncIterator[bytes] | None
    ) -> aiohttp.ClientResponse:
        target = self.inbound.target
        try:
            return await self.upstream.send(self._method, target, headers, body)
        except (*BROKEN, ValueError) as error:
            if self._left:
                raise _ClientLeft from error
            rejection = Rejection(
                502, "upstream_unreachable", explain(error, target), self._session_header(self._exchange)
            )
            log.warning("%s", rejection)
            if self._exchange:
                await self.pipeline.settle(
                    self._exchange, Answer(502, rejection.body(self.inbound.path), "application/json")
                )
            raise rejection from error

    async def _stream(
        self, response: aiohttp.ClientResponse, exchange: Exchange | None, start: bytes = b""
    ) -> None:
        """Pass each chunk on as it comes. Returning early leaves the reply unfinished, which breaks it."""
        send, content, tap = self.inbound.send, response.content, self._tap
        headers = end_to_end(response.raw_headers) + self._session_header(exchange)
        await send({"type": "http.response.start", "status": response.status, "headers": headers})
        false_endings, whole, chunk = 0, True, start
        while True:
            if not chunk:
                try:
                    chunk = await content.readany()
                except BROKEN:
                    chunk, whole = before_the_break(response), False
                may_end = bool(tap and chunk and tap.feed(chunk))
            else:
                may_end = False
            last = not whole or content.at_eof()
            if exchange and tap and (last or (may_end and false_endings < _MOST_FALSE_ENDINGS)):
                # The client may act on the last event at once, so the ledger has to know it first.
                if early := tap.before_last_event(chunk):
                    await send({"type": "http.response.body", "body": chunk[:early], "more_body": True})
                    chunk = chunk[early:]
                async with self._recording:
                    ended = await self.pipeline.settle_if_ended(exchange, tap.answer(), anyway=last)
                false_endings += not ended
                tap.not_ended()
                if last and not (ended or tap.cut or is_delimited(response)):
                    whole &= "event-stream" not in tap.content_type
            if last:
                self._stop_watching()
            await send({"type": "http.response.body", "body": chunk, "more_body": not (last and whole)})
            if last:
                return
            chunk = b""

    async def _whole_body(self) -> bytes:
        declared = self.inbound.headers.get("content-length", "")
        if declared.isdecimal() and int(declared) > codings.MAX_BODY:
            raise too_large()
        chunks, size = [], 0
        async for chunk in self._chunks():
            chunks.append(chunk)
            if (size := size + len(chunk)) > codings.MAX_BODY:
                raise too_large()
        return b"".join(chunks)

    async def _chunks(self) -> AsyncIterator[bytes]:
        while True:
            message = await self.inbound.receive()
            if message["type"] == "http.disconnect":
                raise _ClientLeft
            yield message["body"]
            if not message.get("more_body"):
                return

    async def _upload(self) -> AsyncIterator[bytes]:
        try:
            async for chunk in self._chunks():
                yield chunk
        except _ClientLeft:
            self._left = True
            raise
        self._watch_client()

    def _watch_client(self) -> None:
        async def watch() -> None:
            while (await self.inbound.receive())["type"] != "http.disconnect":
                pass
            async with self._recording:
                self._left = True
                if self._task:
                    self._task.cancel()

        self._watcher = asyncio.create_task(watch())

    def _stop_watching(self) -> None:
        if self._watcher:
            self._watcher.cancel()
            self._watcher = None  # it refers back here, which would keep the bodies until a collection

    def _session_header(self, exchange: Exchange | None) -> RawHeaders:
        return [(b"x-standfast-session", exchange.session.encode())] if exchange and exchange.session else []


def too_large() -> Rejection:
    limit = f"standfast reads model requests of up to {codings.MAX_BODY >> 20} MiB, after decoding."
    return Rejection(413, "request_too_large", f"{limit} Send less history.")


async def _refusal(response: aiohttp.ClientResponse) -> bytes:
    """The body of an error, or as much as it is sensible to hold back."""
    body = b""
    with suppress(*BROKEN):
        while len(body) < _LARGEST_REFUSAL and (chunk := await response.content.readany()):
            body += chunk
    return body


async def _inflated(sent: bytes, coding: str) -> bytes:
    """Off the event loop, unless it is small both before and after."""
    if len(sent) <= _QUICK_TO_INFLATE:
        with suppress(codings.TooLarge):
            return codings.decode(sent, coding, _QUICK_INFLATED)
    return await asyncio.to_thread(codings.decode, sent, coding)
