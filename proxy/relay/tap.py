"""Keeps a copy of a reply as it passes, and notices its last event."""

import time

from msgspec import Struct

from proxy.pipeline.attempt import Attempt, UpstreamReply
from proxy.relay.codings import Decoder, TooLarge, Undecodable
from proxy.relay.upstream import Response
from rewriters.dialects import sse
from rewriters.dialects.dialect import Dialect

MAX_REPLY = 64 << 20
"""A longer reply still reaches the client whole; only the copy is cut."""
_OVERLAP = 64


class Tap:
    def __init__(self, dialect: Dialect, status: int, content_type: str = "", coding: str = "") -> None:
        self.status, self.content_type = status, content_type
        self._last_event = dialect.last_event
        self._copy = bytearray()
        self._first_byte = 0.0
        self._closing = self.cut = False
        try:
            self._decoder = Decoder(coding, MAX_REPLY) if coding else None
        except Undecodable:
            self.cut = True

    @classmethod
    def of(cls, dialect: Dialect, response: Response) -> "Tap":
        kind, coding = response.header(b"content-type"), response.header(b"content-encoding")
        return cls(dialect, response.status, kind, coding)

    def take_decoded(self) -> None:
        """What it is fed from now on has been decoded already."""
        self._decoder = None

    def feed(self, chunk: bytes) -> bool:
        """Whether the stream may have ended with this chunk. Only reading it all tells for sure."""
        self._first_byte = self._first_byte or time.perf_counter()
        if self.cut:
            return False
        try:
            chunk = self._decoder.feed(chunk) if self._decoder else chunk
        except (TooLarge, Undecodable):
            self.cut = True
            return False
        start = max(len(self._copy) - _OVERLAP, 0)
        self._copy += chunk
        self.cut = len(self._copy) > MAX_REPLY
        self._closing = self._closing or bool(self._last_event.search(self._copy, start))
        return self._closing and sse.ends_event(bytes(self._copy[-4:]))

    def before_last_event(self, chunk: bytes) -> int:
        """How much of the chunk that was just fed surely precedes the stream's last event."""
        found = None if self._decoder or self.cut else self._last_event.search(chunk)
        return chunk.rfind(b"\n", 0, found.start()) + 1 if found else 0

    def not_ended(self) -> None:
        self._closing = False

    def answer(self, status: int | None = None, shown: bytes = b"") -> UpstreamReply:
        return UpstreamReply(
            status or self.status, bytes(self._copy), self.content_type, self._first_byte, self.cut, shown
        )


class Tapped(Struct):
    """An exchange, with the copy of its reply once that has begun."""

    exchange: Attempt
    tap: Tap | None = None

    def answer(self, status: int) -> UpstreamReply:
        return self.tap.answer(status) if self.tap else UpstreamReply(status)
