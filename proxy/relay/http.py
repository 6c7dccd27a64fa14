"""Moves the bytes of one HTTP request. A model request is admitted first, and any other streams straight through."""

import asyncio
import re
import time
from collections.abc import AsyncIterator
from contextlib import suppress

from ledger.recovery.outcomes import CLIENT_LEFT
from proxy.log import log
from proxy.pipeline.attempt import Attempt, ClientRequest
from proxy.pipeline.pipeline import HEAVY_BYTES, Pipeline, compute
from proxy.pipeline.tracker import Command, Forward, Head, ReplyTracker, Untracked
from proxy.rejection import Rejection
from proxy.relay import codings
from proxy.relay.headers import RawHeaders, end_to_end
from proxy.relay.inbound import ClientLeft, Inbound, too_large
from proxy.relay.upstream import MAYBE_RECEIVED, Body, Response, Upstream, explain
from rewriters.dialects import counting_dialect, dialect_for
from rewriters.dialects.dialect import Dialect
from rewriters.pins.splice import splice, spliced_parts

_STORED_RESPONSE = re.compile(r"/responses/([^/]+)$")
_QUICK_TO_INFLATE = 4096
_QUICK_INFLATED = 1 << 20
_UNWATCHED_SECONDS = 0.01


class HttpRelay:
    def __init__(self, inbound: Inbound, pipeline: Pipeline, upstream: Upstream) -> None:
        self.inbound, self.pipeline, self.upstream = inbound, pipeline, upstream
        self._method: str = inbound.scope["method"]
        self._coding = inbound.headers.get("content-encoding", "")
        self._tracker = Untracked()
        self._session_header: RawHeaders = []
        self._task = asyncio.current_task()
        self._watcher: asyncio.Handle | asyncio.Task[None] | None = None
        self._answered = self._left = self._interrupted = False

    async def run(self) -> None:
        path, posted = self.inbound.path, self._method == "POST"
        try:
            if posted and (dialect := dialect_for(path)):
                await self._relay_model(dialect)
            elif posted and (dialect := counting_dialect(path)):
                attempt = await self.pipeline.rehearse(await self._client_request(dialect))
                self._watch_client()
                await self._exchange(*await self._outgoing(attempt))
            else:
                await self._pass_through()
        except (ClientLeft, asyncio.CancelledError) as stop:
            self._stop_watching()
            if self._interrupted and self._task:
                self._task.uncancel()
            self._left = True
            await self.pipeline.carry_out(self._tracker.stopped(CLIENT_LEFT), self._deliver)
            if isinstance(stop, asyncio.CancelledError) and not self._interrupted:
                raise
        finally:
            self._stop_watching()

    async def _relay_model(self, dialect: Dialect) -> None:
        tracker = self._track(await self.pipeline.admit(await self._client_request(dialect)))
        self._watch_client()
        while not tracker.done:
            await self._exchange(*await self._outgoing(tracker.attempt))

    async def _pass_through(self) -> None:
        inbound = self.inbound
        stored = _STORED_RESPONSE.search(inbound.path) if self._method == "GET" else None
        if stored and (attempt := self.pipeline.in_background(inbound.user, stored[1])):
            self._track(attempt)
        has_body = inbound.headers.get("content-length", "0") != "0" or "transfer-encoding" in inbound.headers
        if not has_body:
            self._watch_client()
        await self._exchange(inbound.forwarded_headers, self._upload() if has_body else None)

    def _track(self, attempt: Attempt) -> ReplyTracker:
        tracker = self._tracker = ReplyTracker(attempt)
        self._session_header = [(b"x-standfast-session", attempt.session.encode())] if attempt.session else []
        return tracker

    async def _client_request(self, dialect: Dialect) -> ClientRequest:
        sent, arrived = await self.inbound.whole_body(), time.perf_counter()
        try:
            return self.inbound.request(
                dialect, await _inflated(sent, self._coding) if self._coding else sent, arrived
            )
        except codings.TooLarge:
            raise too_large() from None
        except codings.Undecodable as error:
            return self.inbound.request(dialect, sent, arrived, str(error))

    async def _outgoing(self, attempt: Attempt) -> tuple[RawHeaders, Body]:
        # A server that has seen the key would answer with its first reply, or refuse a different body.
        dropped = (b"content-length", b"idempotency-key") if attempt.repeats else (b"content-length",)
        headers = [header for header in self.inbound.forwarded_headers if header[0] not in dropped]
        body, edits = attempt.client.body, attempt.edits
        if not edits:
            return headers, [await self.inbound.whole_body()]
        if not self._coding:
            return headers, spliced_parts(body, edits)
        encoded = await compute(
            lambda: codings.encode(splice(body, edits), self._coding), heavy=len(body) > HEAVY_BYTES
        )
        return headers, [encoded]

    async def _exchange(self, headers: RawHeaders, body: Body) -> None:
        """Send one attempt and feed its reply to the tracker, until that is done or wants another attempt."""
        tracker = self._tracker
        tracker.forwarding()
        try:
            response = await self.upstream.send(self._method, self.inbound.target.url, headers, body)
        except OSError as error:
            return await self._unreachable(error)
        async with response:
            commands = tracker.started(self._head(response))
            while not await self._carry_out(commands) and not tracker.done:
                try:
                    commands = tracker.received(await response.read(), last=response.ended)
                except OSError:
                    commands = tracker.stopped()
        return None

    async def _unreachable(self, error: OSError) -> None:
        if self._left:
            raise ClientLeft from error
        rejection = Rejection(
            502, "upstream_unreachable", explain(error, self.inbound.target), self._session_header
        )
        log.warning("%s", rejection)
        self._tracker.unsent = not isinstance(error, MAYBE_RECEIVED)
        await self._carry_out(self._tracker.stopped(502, rejection.body(self.inbound.path)))
        if not self._answered:
            raise rejection from error

    def _head(self, response: Response) -> Head:
        coding = response.header(b"content-encoding")
        decoder = codings.reply_decoder(coding) if coding else None
        return Head(
            response.status,
            end_to_end(response.headers) + self._session_header,
            response.header(b"content-type"),
            decoder.feed if decoder else None,
            response.delimited,
        )

    async def _carry_out(self, commands: list[Command]) -> ReplyTracker | None:
        retry = await self.pipeline.carry_out(commands, self._deliver)
        if self._left:
            raise ClientLeft
        return retry

    async def _deliver(self, command: Head | Forward) -> None:
        if self._left:
            return
        if isinstance(command, Head):
            self._answered = True
            start = {"type": "http.response.start", "status": command.status, "headers": command.headers}
            await self.inbound.send(start)
            return
        if command.last:
            self._stop_watching()
        await self.inbound.send(
            {"type": "http.response.body", "body": command.data, "more_body": not command.last}
        )

    async def _upload(self) -> AsyncIterator[bytes]:
        try:
            async for chunk in self.inbound.chunks():
                yield chunk
        except ClientLeft:
            self._left = True
            raise
        self._watch_client()

    def _watch_client(self) -> None:
        # A quick reply is over before the watch begins, and so never pays for its task.
        self._watcher = asyncio.get_running_loop().call_later(_UNWATCHED_SECONDS, self._start_watching)

    def _start_watching(self) -> None:
        self._watcher = asyncio.create_task(self._watch())

    async def _watch(self) -> None:
        while (await self.inbound.receive())["type"] != "http.disconnect":
            pass
        self._left = True
        # A step in the ledger is not parted from its result. The relay stops by itself after it.
        if self._task and not self._tracker.settling:
            self._interrupted = self._task.cancel()

    def _stop_watching(self) -> None:
        if self._watcher:
            self._watcher.cancel()
            self._watcher = None  # it refers back here, which would keep the bodies until a collection


async def _inflated(sent: bytes, coding: str) -> bytes:
    """Off the event loop, unless it is small both before and after."""
    if len(sent) <= _QUICK_TO_INFLATE:
        with suppress(codings.TooLarge):
            return codings.decode(sent, coding, _QUICK_INFLATED)
    return await asyncio.to_thread(codings.decode, sent, coding)
