"""Delivers an HTTP reply that the enforcing gate may extend with further attempts."""

import asyncio
import re
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import suppress
from itertools import pairwise

from starlette.types import Send

from proxy.pipeline.attempt import Attempt, UpstreamReply
from proxy.pipeline.pipeline import Pipeline
from proxy.rejection import Rejection
from proxy.relay import codings
from proxy.relay.headers import RawHeaders, end_to_end
from proxy.relay.tap import MAX_REPLY, Tap
from proxy.relay.upstream import Response
from rewriters.dialects.replies import read_reply
from rewriters.gate.joining import Joiner, joiner_for

Started = tuple[Attempt, Response, Tap]

_EVENT_END = re.compile(rb"\n\r?\n")
_FAULTS = (OSError, codings.TooLarge, codings.Undecodable)


class GatedReply:
    """`forward` sends an attempt upstream, and makes it the exchange that a client's leaving settles."""

    def __init__(
        self,
        pipeline: Pipeline,
        send: Send,
        forward: Callable[[Attempt], Awaitable[tuple[Response, Tap]]],
        own: RawHeaders,
        recording: asyncio.Lock,
    ) -> None:
        self._pipeline, self._send, self._forward, self._own = pipeline, send, forward, own
        self._recording = recording

    async def deliver(self, exchange: Attempt, response: Response, tap: Tap) -> None:
        streams = exchange.request and exchange.request.scan.field("stream") is True
        is_stream = streams and "json" not in tap.content_type
        await (self._streamed if is_stream else self._whole)((exchange, response, tap))

    async def _whole(self, attempt: Started | None) -> None:
        """The client gets the last attempt that succeeded, exactly as it came."""
        shown: tuple[RawHeaders, bytes] | None = None
        while attempt:
            exchange, response, tap = attempt
            async with response:
                try:
                    tap.feed(body := await response.gather(MAX_REPLY))
                    if not (response.ended or shown):
                        await self._too_long_to_hold(exchange, response, tap, body)
                        return
                except OSError:
                    body = b""
            state = read_reply(exchange.client.dialect, 200, tap.answer().body).state if shown else "complete"
            if not response.ended or state in ("failed", "open"):
                await self._pipeline.settle(exchange, tap.answer(502))
                break
            shown = end_to_end(response.headers) + self._own, body
            attempt = await self._next(exchange, tap.answer())
        if shown is None:
            raise Rejection(
                502, "upstream_broke", "The upstream broke off in the middle of its reply. Try again."
            )
        await self._start(shown[0])
        await self._write([shown[1]], last=True)

    async def _too_long_to_hold(self, exchange: Attempt, response: Response, tap: Tap, chunk: bytes) -> None:
        """It passes as it would without the gate."""
        await self._start(end_to_end(response.headers) + self._own)
        with suppress(OSError):
            while chunk:
                await self._write([chunk])
                chunk = await response.read()
        await self._pipeline.settle(exchange, tap.answer())
        await self._write([], last=response.ended)

    async def _streamed(self, first: Started) -> None:
        exchange, response, _ = first
        await self._start(end_to_end(response.headers, b"content-length", b"content-encoding") + self._own)
        joiner = joiner_for(exchange.client.dialect.name)
        attempt: Started | None = first
        while attempt:
            async with attempt[1]:
                if attempt := await self._relay(*attempt, joiner):
                    joiner.resume()

    async def _relay(self, exchange: Attempt, response: Response, tap: Tap, joiner: Joiner) -> Started | None:
        """Pass one attempt on, and give the next. With none, the client's stream has ended or is to break."""
        whole = True
        try:
            async for events in _events(response, tap):
                await self._write([out for event in events for out in joiner.feed(event)])
                if joiner.ended and joiner.silent:
                    break
                # The gate decides at the last event: the upstream may be slow to close.
                if (joiner.ended or tap.cut) and not exchange.settled:
                    if attempt := await self._next(exchange, tap.answer(shown=joiner.shown())):
                        return attempt
                    await self._write(joiner.release())
        except _FAULTS:
            whole = False
        if joiner.silent:
            await self._pipeline.settle(exchange, tap.answer(502))
            whole = True
        elif not exchange.settled:
            answer = tap.answer(shown=joiner.shown())
            ended = await self._pipeline.settle_if_ended(exchange, answer, anyway=True)
            whole &= ended or response.delimited
            if whole and (attempt := await self._next(exchange, answer)):
                return attempt
        await self._write(joiner.release(), last=whole)
        return None

    async def _next(self, exchange: Attempt, answer: UpstreamReply) -> Started | None:
        """Settle an attempt and start another. If that one is refused, the client keeps what it has."""
        async with self._recording:
            again = await self._pipeline.settle_at_gate(exchange, answer)
        if not again:
            return None
        try:
            response, tap = await self._forward(again)
        except Rejection:
            return None
        if response.status == 200:
            return again, response, tap
        await response.aclose()
        await self._pipeline.settle(again, UpstreamReply(response.status))
        return None

    async def _start(self, headers: RawHeaders) -> None:
        await self._send({"type": "http.response.start", "status": 200, "headers": headers})

    async def _write(self, events: list[bytes], *, last: bool = False) -> None:
        if events or last:
            await self._send({"type": "http.response.body", "body": b"".join(events), "more_body": not last})


async def _events(response: Response, tap: Tap) -> AsyncIterator[list[bytes]]:
    """The whole events in each chunk, decoded. Once the copy is cut, chunks pass as they come."""
    decoder, pending = codings.Decoder(response.header(b"content-encoding")), bytearray()
    tap.take_decoded()

    def events(chunk: bytes, *, last: bool = False) -> list[bytes]:
        searched = max(len(pending) - 2, 0)
        tap.feed(data := decoder.feed(chunk))
        pending.extend(data)
        ends = [match.end() for match in _EVENT_END.finditer(pending, searched)]
        ends += [len(pending)] if last or tap.cut else []
        found = [bytes(pending[start:end]) for start, end in pairwise([0, *ends]) if start < end]
        del pending[: ends[-1] if ends else 0]
        return found

    try:
        while chunk := await response.read():
            yield events(chunk)
    except OSError:
        yield events(b"", last=True)
        raise
    yield events(b"", last=True)
