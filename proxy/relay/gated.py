"""Delivers an HTTP reply that the enforcing gate may extend with further attempts."""

import asyncio
import re
from collections.abc import AsyncIterator, Awaitable, Callable
from itertools import pairwise

import aiohttp
from starlette.types import Send

from proxy.pipeline.exchange import Answer, Exchange
from proxy.pipeline.pipeline import Pipeline
from proxy.relay import codings
from proxy.relay.headers import RawHeaders, end_to_end
from proxy.relay.inbound import Rejection
from proxy.relay.tap import Tap
from proxy.relay.upstream import BROKEN, before_the_break, is_delimited
from rewriters.dialects.replies import read_reply
from rewriters.gate.joining import Joiner, joiner_for

Attempt = tuple[aiohttp.ClientResponse, Exchange]

_EVENT_END = re.compile(rb"\n\r?\n")
_FAULTS = (*BROKEN, codings.TooLarge, codings.Undecodable)


class GatedReply:
    """`forward` sends an attempt upstream, and makes it the exchange that a client's leaving settles."""

    def __init__(
        self,
        pipeline: Pipeline,
        send: Send,
        forward: Callable[[Exchange], Awaitable[aiohttp.ClientResponse]],
        own: RawHeaders,
        recording: asyncio.Lock,
    ) -> None:
        self._pipeline, self._send, self._forward, self._own = pipeline, send, forward, own
        self._recording = recording

    async def whole(self, response: aiohttp.ClientResponse, exchange: Exchange) -> None:
        """The client gets the last attempt that succeeded, exactly as it came."""
        shown: tuple[RawHeaders, bytes] | None = None
        attempt: Attempt | None = response, exchange
        while attempt:
            response, exchange = attempt
            tap = Tap.of(exchange, response)
            async with response:
                try:
                    body = await response.read()
                except BROKEN:
                    await self._pipeline.settle(exchange, tap.answer(502))
                    break
            tap.feed(body)
            if shown and read_reply(exchange.call.dialect, 200, tap.answer().body).state in (
                "failed",
                "open",
            ):
                await self._pipeline.settle(exchange, tap.answer(502))
                break
            shown = end_to_end(response.raw_headers) + self._own, body
            attempt = await self._next(exchange, tap.answer())
        if shown is None:
            raise Rejection(
                502, "upstream_broke", "The upstream broke off in the middle of its reply. Try again."
            )
        await self._send({"type": "http.response.start", "status": 200, "headers": shown[0]})
        await self._send({"type": "http.response.body", "body": shown[1]})

    async def streamed(self, response: aiohttp.ClientResponse, exchange: Exchange) -> None:
        headers = end_to_end(response.raw_headers, b"content-length", b"content-encoding") + self._own
        await self._send({"type": "http.response.start", "status": 200, "headers": headers})
        joiner = joiner_for(exchange.call.dialect.name)
        attempt: Attempt | None = response, exchange
        while attempt:
            async with attempt[0]:
                if attempt := await self._relay(*attempt, joiner):
                    joiner.resume()

    async def _relay(
        self, response: aiohttp.ClientResponse, exchange: Exchange, joiner: Joiner
    ) -> Attempt | None:
        """Pass one attempt on, and give the next. With none, the client's stream has ended or is to break."""
        tap = Tap(exchange.call.dialect, response.status, response.headers.get("content-type", ""))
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
            whole &= ended or is_delimited(response)
            if whole and (attempt := await self._next(exchange, answer)):
                return attempt
        await self._write(joiner.release(), last=whole)
        return None

    async def _next(self, exchange: Exchange, answer: Answer) -> Attempt | None:
        """Settle an attempt and start another. If that one is refused, the client keeps what it has."""
        async with self._recording:
            again = await self._pipeline.settle_at_gate(exchange, answer)
        if not again:
            return None
        try:
            response = await self._forward(again)
        except Rejection:
            return None
        if response.status == 200:
            return response, again
        response.close()
        await self._pipeline.settle(again, Answer(response.status))
        return None

    async def _write(self, events: list[bytes], *, last: bool = False) -> None:
        if events or last:
            await self._send({"type": "http.response.body", "body": b"".join(events), "more_body": not last})


async def _events(response: aiohttp.ClientResponse, tap: Tap) -> AsyncIterator[list[bytes]]:
    """The whole events in each chunk, decoded. Once the copy is cut, chunks pass as they come."""
    decoder, pending = codings.Decoder(response.headers.get("content-encoding", "")), bytearray()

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
        async for chunk in response.content.iter_any():
            yield events(chunk)
    except BROKEN:
        yield events(before_the_break(response), last=True)
        raise
    yield events(b"", last=True)
