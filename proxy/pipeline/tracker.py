"""Follows the reply to one client request through all its attempts, and decides what the client gets and when.

It does no I/O. A transport calls `forwarding`, `started`, `received` and `stopped` as those things happen, and
hands the commands that come back to `Pipeline.carry_out`. A reply goes one of three ways:

| Way    | When                                                | What waits until the reply is settled |
|--------|-----------------------------------------------------|---------------------------------------|
| passed | Nearly always                                       | Its last event                        |
| held   | A pin may have been refused, or a policy watches it | All of it                             |
| joined | A policy watches it, and it is a stream             | The events that end an attempt        |
"""

import re
import time
from collections.abc import Callable
from itertools import pairwise

from msgspec import Struct

from proxy.pipeline.attempt import Attempt, UpstreamReply
from rewriters.dialects import sse
from rewriters.retries.joining import Joiner

MAX_REPLY = 64 << 20
"""A longer reply still reaches the client whole. Only the copy is cut."""
_LARGEST_REFUSAL = 1 << 20
_MOST_FALSE_ENDINGS = 3
_OVERLAP = 64
_EVENT_END = re.compile(rb"\n\r?\n")


class Head(Struct, frozen=True):
    """The start of an upstream's reply. As a command, it starts the client's."""

    status: int
    headers: list[tuple[bytes, bytes]] = []
    content_type: str = ""
    decode: Callable[[bytes], bytes] | None = None
    """Undoes the content coding, chunk by chunk."""
    delimited: bool = True
    """Without a length or chunks, an upstream that dies looks like one that has finished."""


class Forward(Struct, frozen=True, gc=False):
    """Give the client these bytes. If none is marked `last`, its reply breaks off, as the upstream's did."""

    data: bytes
    last: bool = False


class Settle(Struct, frozen=True):
    """Record the reply, and tell `tracker.settled` how that went."""

    tracker: "ReplyTracker"
    reply: UpstreamReply
    may_retry: bool
    only_if_ended: bool
    fault: Exception | None


class Retry(Struct, frozen=True):
    """Send the tracker's new attempt."""

    tracker: "ReplyTracker"


Command = Head | Forward | Settle | Retry


class Untracked:
    """Passes on the reply to anything but a model request."""

    done = settling = False

    def forwarding(self) -> None:
        """The request sets out."""

    def started(self, head: Head) -> list[Command]:
        return [head]

    def received(self, chunk: bytes, *, last: bool = False) -> list[Command]:
        self.done = last
        return [Forward(chunk, last)]

    def stopped(self, status: int = 0, explanation: bytes = b"") -> list[Command]:
        """No more will come. `status` takes the place of the upstream's in the record."""
        self.done = True
        return []


class ReplyTracker(Untracked):
    def __init__(self, attempt: Attempt) -> None:
        self.may_retry = True
        """It is cleared once the client has sent something else that the upstream must answer first."""
        self._frames = attempt.client.transport == "ws"
        self._joiner: Joiner | None = None
        self._earlier: list[Command] = []
        """A held reply that was turned back. The client gets it if the next attempt fails."""
        self._fault: Exception | None = None
        self._follow(attempt)

    def _follow(self, attempt: Attempt) -> None:
        self.attempt, self._head = attempt, Head(0)
        self._copy, self._unsplit = bytearray(), bytearray()
        self._waiting: list[bytes] = []
        """What the client has yet to get of a reply that is passed or held."""
        self._forwarded = self._first_byte = 0.0
        self._status = self._size = self._false_endings = 0
        self._holding = self._closing = self._cut = self._over = self._broken = self._settled = False

    def forwarding(self) -> None:
        self._forwarded = time.perf_counter()

    def started(self, head: Head) -> list[Command]:
        attempt, request = self.attempt, self.attempt.request
        self._head, self._status = head, head.status
        if self._joiner:
            self._holding = head.status != 200
            return []
        watched = bool(attempt.policies) and head.status == 200
        if watched and request and not attempt.sent_back:
            streams = request.scan.field("stream") is True and "json" not in head.content_type
            if streams or self._frames:
                self._joiner = Joiner(request.dialect.seam(), frames=self._frames)
                kept = [one for one in head.headers if one[0] not in (b"content-length", b"content-encoding")]
                head, watched = Head(200, kept), False
        if self._frames:
            return []
        self._holding = watched or attempt.sent_back or (head.status >= 400 and bool(attempt.edits))
        return [] if self._holding else [head]

    def received(self, chunk: bytes, *, last: bool = False) -> list[Command]:
        """A chunk of an HTTP body, or one WebSocket message."""
        if self.done:
            return []
        self._over = last
        if self._joiner and not self._holding:
            return self._join(self._joiner, chunk)
        if self._settled:
            return self._forward([chunk])
        if not self._cut:
            self._keep(chunk)
        if self._holding:
            return self._hold(chunk)
        if not (last or (self._closing and sse.ends_event(bytes(self._copy[-4:])))):
            return [Forward(chunk)]
        # The client may act on the last event at once, so the ledger has to know it first.
        found = (
            None
            if self._frames or self._head.decode
            else self.attempt.client.dialect.last_event.search(chunk)
        )
        early = chunk.rfind(b"\n", 0, found.start()) + 1 if found else 0
        self._waiting = [chunk[early:]]
        return [Forward(chunk[:early]), self._settle()] if early else [self._settle()]

    def stopped(self, status: int = 0, explanation: bytes = b"") -> list[Command]:
        if self.settling:
            return []
        if explanation:
            self._head, self._copy = Head(status, content_type="application/json"), bytearray(explanation)
        self._status, self._broken = status or self._status, True
        return self.received(b"", last=True)

    def settled(self, state: str, retry: Attempt | None) -> list[Command]:
        """The answer to `Settle`: the reply's state, and the next attempt if there is one."""
        joiner, self.settling, self._fault = self._joiner, False, None
        if retry:
            if joiner:
                joiner.resume()
            elif retry.sent_back:
                self._earlier = [self._head, Forward(b"".join(self._waiting), last=True)]
            self._follow(retry)
            return [Retry(self)]
        if self.attempt.sent_back and (joiner.silent if joiner else state == "failed"):
            self.done, self._over, self._broken = True, True, False
            return self._forward(joiner.release()) if joiner else self._earlier
        self._settled = state != "open" or self._over or bool(joiner)
        self._false_endings, self._closing = self._false_endings + 1, False
        if self._over and state == "open" and not (self._cut or self._head.delimited):
            self._broken |= "event-stream" in self._head.content_type
        return self._forward(joiner.release()) if joiner else self._release()

    def _keep(self, chunk: bytes) -> bytes | None:
        """Add a chunk to the copy, and give it decoded. A copy that cannot be decoded ends there."""
        if not chunk:
            return b""
        self._first_byte = self._first_byte or time.perf_counter()
        try:
            plain = self._head.decode(chunk) if self._head.decode else chunk
        except Exception:
            self._cut = True
            return None
        if not self._cut:
            start = max(len(self._copy) - _OVERLAP, 0)
            self._copy += sse.frame(plain) if self._frames else plain
            self._cut = len(self._copy) > MAX_REPLY
            # The model's own words can look like the last event. Only reading it all tells for sure.
            if not (self._frames or self._closing) and self._false_endings < _MOST_FALSE_ENDINGS:
                self._closing = bool(self.attempt.client.dialect.last_event.search(self._copy, start))
        return plain

    def _hold(self, chunk: bytes) -> list[Command]:
        self._waiting.append(chunk)
        self._size += len(chunk)
        if self._over:
            return [self._settle()]
        if self._size <= (MAX_REPLY if self._status == 200 else _LARGEST_REFUSAL):
            return []
        return self.stopped(502) if self.attempt.sent_back else self._release()

    def _release(self) -> list[Command]:
        commands = self._forward(self._waiting)
        head, self._holding, self._waiting = [self._head] * self._holding, False, []
        return [*head, *commands]

    def _join(self, joiner: Joiner, chunk: bytes) -> list[Command]:
        plain = self._keep(chunk)
        if plain is None:
            self._over = self._broken = True
        events = [chunk] if self._frames and chunk else self._whole_events(plain or b"")
        shown = [out for event in events for out in self._feed(joiner, event)]
        if self._settled:
            return self._forward(shown)
        commands: list[Command] = [*map(Forward, shown if self._frames or not shown else [b"".join(shown)])]
        # The decision falls at the last event, because the upstream may be slow to close.
        if joiner.ended or self._over or self._cut:
            self._status = 502 if joiner.silent and self._status == 200 else self._status
            commands.append(self._settle())
        return commands

    def _feed(self, joiner: Joiner, event: bytes) -> list[bytes]:
        try:
            return joiner.feed(event)
        except Exception as error:
            self._fault, self.may_retry = error, False
            self._over |= joiner.silent
            return [] if joiner.silent else [*joiner.release(), event]

    def _whole_events(self, plain: bytes) -> list[bytes]:
        """The events that these bytes complete. Once the copy is cut, bytes pass as they come."""
        pending, searched = self._unsplit, max(len(self._unsplit) - 2, 0)
        pending += plain
        ends = [match.end() for match in _EVENT_END.finditer(pending, searched)]
        ends += [len(pending)] if self._over or self._cut else []
        events = [bytes(pending[start:end]) for start, end in pairwise([0, *ends]) if start < end]
        del pending[: ends[-1] if ends else 0]
        return events

    def _settle(self) -> Settle:
        joiner, self.settling = self._joiner, True
        reply = UpstreamReply(
            self._status,
            bytes(self._copy),
            self._head.content_type,
            self._first_byte,
            self._forwarded,
            self._cut,
            joiner.shown() if joiner else b"",
        )
        may_retry = self.may_retry and bool(joiner or self._holding) and not (self._broken or self._cut)
        return Settle(self, reply, may_retry, not (self._over or joiner), self._fault)

    def _forward(self, parts: list[bytes]) -> list[Command]:
        self.done = self._over
        if self._frames:
            return [Forward(part) for part in parts if part]
        data, last = b"".join(parts), self._over and not self._broken
        return [Forward(data, last)] if data or last else []
