"""Passes each attempt at a reply through its dialect's screen, so that the client never gets a stopped call."""

from json import loads
from typing import Any

from msgspec import json

from ledger.prompt import Item, Stop
from rewriters.dialects import sse
from rewriters.dialects.dialect import Dialect
from rewriters.dialects.seam import Event
from rewriters.retries.blocking import CallCheck
from rewriters.retries.joining import data_in, spell
from rewriters.scan import Unreadable, decode
from rewriters.values import as_text, objects

END = b""
"""Fed after the last event of an HTTP stream that has ended cleanly."""
_HELD_PER_HEARTBEAT = 500
_UNCHECKED = (
    'standfast could not check this reply\'s tool calls, and `on_error` is "refuse". Its log says why.'
)


class _Received(Event):
    """An event that remembers its bytes. A changed copy of it is a plain dict."""

    raw: bytes


class Screening:
    def __init__(self, dialect: Dialect, check: CallCheck, *, frames: bool) -> None:
        self._dialect, self._check, self._frames = dialect, check, frames
        self._number = check.stopped_before
        self._earlier: Event | None = None
        """The whole attempts so far, from the first that had a call stopped, as one reply."""
        self.resume()

    def resume(self) -> None:
        """An attempt begins."""
        self._screen, self._passed = self._dialect.screen(self._judge), bytearray()
        self.stops: list[Stop] = []
        self.fault: Exception | None = None
        self.joined = b""
        """A whole reply as the client is to get it, if that is not as it came."""

    @property
    def refused(self) -> bool:
        return self.fault is not None and self._check.fails_closed

    def screened(self) -> bytes | None:
        """This attempt as the client has it, if anything was kept from it."""
        return bytes(self._passed) if self.stops or self._screen.held or self.refused else None

    def feed(self, raw: bytes) -> list[bytes]:
        """Take one event, or one WebSocket message, and give what may pass now."""
        if self.fault:
            return [] if self.refused else self._pass([raw])
        held, count = self._screen.held, len(self._screen.held)
        try:
            return self._pass(self._step(raw))
        except Exception as error:
            self.fault = error
        if self.refused:
            return self._pass([self._spell({"type": "error", "status": 503} | self._refusal())])
        return self._pass([*map(self._spell, held[:count]), raw])

    def take_whole(self, body: bytes) -> None:
        """Take a reply that was held until its end, and set `joined`."""
        if sse.is_stream(body):
            for raw in (*sse.take_events(bytearray(body), len(body), flush=True), END):
                self.feed(raw)
            self.joined = self.screened() or b""
            return
        try:
            self._take_object(body)
        except Exception as error:
            self.fault = error
        if self.refused:
            self._passed[:] = self.joined = json.encode(self._refusal())

    def _take_object(self, body: bytes) -> None:
        listed = _opens_with(b"[", body)
        if not (listed or _opens_with(b"{", body)):
            return
        found = _decoded(body)
        reply = self._screen.whole(self._dialect.assemble(objects(found))[0] if listed else found)
        if self.stops:
            self._passed[:] = json.encode(reply)
        if self.stops or self._earlier:
            self._earlier = self._screen.joined(self._earlier, reply) if self._earlier else reply
            self.joined = json.encode([self._earlier] if listed else self._earlier)

    def _step(self, raw: bytes) -> list[bytes]:
        data = data_in(raw, frames=self._frames)
        if not _opens_with(b"{", data):
            ends = raw == END or data == sse.DONE
            return [*map(self._spell, self._screen.finish() if ends else ()), raw]
        try:
            event = _Received(_decoded(data))
        except ValueError:
            return []  # no client could read it, and it may be a part of a call
        event.raw = raw
        if not (passing := self._screen.step(event)) and not len(self._screen.held) % _HELD_PER_HEARTBEAT:
            if not self._screen.heartbeat:
                return [b":\n\n"]
            passing = [self._screen.heartbeat]
        # On a WebSocket, this says which request an event answers.
        lane = {"stream_id": event["stream_id"]} if "stream_id" in event else None
        return [self._spell(one if isinstance(one, _Received) or not lane else one | lane) for one in passing]

    def _judge(self, call: Item, element: Event) -> str:
        if not (verdict := self._check.verdict(call, self._number + 1)):
            return ""
        self._number += 1
        result = as_text(self._dialect.result(element, verdict.result))
        stop = Stop(self._number, verdict.entries, verdict.report, result)
        self.stops.append(self._screen.restorable(stop, element, verdict.note))
        return verdict.note

    def _refusal(self) -> Event:
        return self._dialect.error(503, "guard_failed", _UNCHECKED)

    def _pass(self, events: list[bytes]) -> list[bytes]:
        self._passed += b"".join(map(sse.frame, events) if self._frames else events)
        return events

    def _spell(self, event: Event) -> bytes:
        return event.raw if isinstance(event, _Received) else spell(event, frames=self._frames)


def _decoded(data: bytes) -> Any:
    try:
        return decode(data)
    except Unreadable:
        # Some servers write NaN, and some clients read it.
        return loads(data.decode("utf-8-sig", "replace"), strict=False)


def _opens_with(bracket: bytes, data: bytes) -> bool:
    return data[:64].lstrip(b"\xef\xbb\xbf \t\r\n").startswith(bracket)
