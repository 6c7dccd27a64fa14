"""Follows the reply to one client request through all its attempts, and decides what the client gets and when.

It does no I/O. A transport calls `forwarding`, `started`, `received` and `stopped` as those things happen, and
hands the commands that come back to `Pipeline.carry_out`. A reply goes one of three ways:

| Way    | When                                                | What waits until the reply is settled |
|--------|-----------------------------------------------------|---------------------------------------|
| passed | Nearly always                                       | Its last event                        |
| held   | A pin may have been refused, or a policy watches it | All of it                             |
| joined | A policy watches it, and it is a stream             | The events that end an attempt        |

Where a guard blocks, the reply is held or joined, and first goes through a `Screening`, which takes out stopped calls.
"""

import re
import time
from collections.abc import Callable

from msgspec import Struct
from msgspec.structs import replace

from proxy.pipeline.attempt import Attempt, UpstreamReply
from rewriters.dialects import sse
from rewriters.retries.joining import Joiner
from rewriters.retries.screening import END, Screening

MAX_REPLY = 64 << 20
"""A longer reply still reaches the client whole. Only the copy is cut."""
_LARGEST_REFUSAL = 1 << 20
_MOST_FALSE_ENDINGS = 3
_OVERLAP = 64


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

    done = settling = unsent = False

    def forwarding(self) -> None:
        """The request sets out."""

    def started(self, head: Head) -> list[Command]:
        return [head]

    def received(self, chunk: bytes, *, last: bool = False) -> list[Command]:
        self.done = last
        return [Forward(chunk, last)]

    def stopped(self, status: int = 0, explanation: bytes = b"") -> list[Command]:
        """No more will come. `status` and `explanation` take the place of the upstream's in the record."""
        self.done = True
        return []


class _Copy:
    """One attempt's reply, decoded, for the ledger."""

    def __init__(self, head: Head, last_event: re.Pattern[bytes] | None) -> None:
        """Without `last_event` it copies WebSocket messages, whose end the transport knows."""
        self.head, self._last_event = head, last_event
        self.body, self.first_byte = bytearray(), 0.0
        self.cut = self._closing = False
        self._endings = 0

    def add(self, chunk: bytes) -> bytes | None:
        """Give the chunk decoded. One that cannot be decoded cuts the copy."""
        if not chunk:
            return b""
        self.first_byte = self.first_byte or time.perf_counter()
        try:
            plain = self.head.decode(chunk) if self.head.decode else chunk
        except Exception:
            self.cut = True
            return None
        if not self.cut:
            start = max(len(self.body) - _OVERLAP, 0)
            self.body += plain if self._last_event else sse.frame(plain)
            self.cut = len(self.body) > MAX_REPLY
            if self._last_event and not self._closing:
                self._closing = bool(self._last_event.search(self.body, start))
        return plain

    def seems_ended(self) -> bool:
        """The model's own words can look like the last event, so only reading it all tells for sure."""
        if not (
            self._closing and self._endings < _MOST_FALSE_ENDINGS and sse.ends_event(bytes(self.body[-4:]))
        ):
            return False
        self._closing, self._endings = False, self._endings + 1
        return True

    def before_last_event(self, chunk: bytes) -> int:
        """How many bytes of the latest chunk surely precede the stream's last event."""
        found = self._last_event.search(chunk) if self._last_event and not self.head.decode else None
        return chunk.rfind(b"\n", 0, found.start()) + 1 if found else 0


class ReplyTracker(Untracked):
    def __init__(self, attempt: Attempt) -> None:
        self.may_retry = True
        """It is cleared once the client has sent something else that the upstream must answer first."""
        self._frames = attempt.client.transport == "ws"
        self._joiner: Joiner | None = None
        check, dialect = attempt.check, attempt.client.dialect
        self._screening = Screening(dialect, check, frames=self._frames) if check else None
        self._earlier: list[Command] = []
        """A held reply that was turned back. The client gets it if the next attempt fails."""
        self._fault: Exception | None = None
        self._follow(attempt)

    def _follow(self, attempt: Attempt) -> None:
        self.attempt, self._copy = attempt, _Copy(Head(0), None)
        self._status, self._forwarded = 0, 0.0
        self._waiting = bytearray()
        """What the client has yet to get. Of a joined reply, that is the start of an unfinished event."""
        self._holding = self._settled = False
        self._over = self._broken = False
        """No more will come, and that is because the reply broke off."""

    def forwarding(self) -> None:
        self._forwarded = time.perf_counter()

    def started(self, head: Head) -> list[Command]:
        attempt, dialect = self.attempt, self.attempt.client.dialect
        self._copy, self._status = _Copy(head, None if self._frames else dialect.last_event), head.status
        if attempt.sent_back:
            self._holding = not (self._joiner and head.status == 200)
            return []
        watched = bool(attempt.policies or attempt.check) and head.status == 200
        if watched and (self._frames or _is_stream(attempt, head)):
            self._joiner = Joiner(dialect.seam(), frames=self._frames)
            head = _for_changed_body(head, 200)
        elif not self._frames:
            self._holding = watched or (head.status >= 400 and bool(attempt.edits))
        return [] if self._holding or self._frames else [head]

    def received(self, chunk: bytes, *, last: bool = False) -> list[Command]:
        """Take a chunk of an HTTP body, or one WebSocket message."""
        if self.done:
            return []
        self._over = last
        if self._joiner and not self._holding:
            return self._join(self._joiner, chunk)
        if not (self._settled or self._copy.cut):
            self._copy.add(chunk)
        return self._hold(chunk) if self._holding else self._pass(chunk)

    def stopped(self, status: int = 0, explanation: bytes = b"") -> list[Command]:
        if self.settling:
            return []
        if explanation:
            self._copy = _Copy(Head(status, content_type="application/json"), None)
            self._copy.body += explanation
        self._status, self._broken = status or self._status, True
        return self.received(b"", last=True)

    def settled(self, state: str, retry: Attempt | None) -> list[Command]:
        """Take the answer to `Settle`: the reply's state, and the next attempt if there is one."""
        joiner, head, self.settling = self._joiner, self._copy.head, False
        if retry:
            if self._screening:
                self._screening.resume()
            if joiner:
                joiner.resume(retry.note)
            elif retry.sent_back:
                self._earlier = [head, Forward(bytes(self._waiting), last=True)]
            self._follow(retry)
            return [Retry(self)]
        if self.attempt.sent_back and (joiner.silent if joiner else state == "failed"):
            self.done, self._over, self._broken = True, True, False
            return self._forward(joiner.release()) if joiner else self._earlier
        self._settled = state != "open" or self._over or bool(joiner)
        if self._over and state == "open" and not (self._copy.cut or head.delimited):
            self._broken |= "event-stream" in head.content_type
        return self._forward(joiner.release()) if joiner else self._release()

    def _pass(self, chunk: bytes) -> list[Command]:
        if self._settled or not (self._over or self._copy.seems_ended()):
            return self._forward([chunk])
        # The client may act on the last event at once, so the ledger has to know it first.
        early = self._copy.before_last_event(chunk)
        self._waiting += chunk[early:]
        return [Forward(chunk[:early]), self._settle()] if early else [self._settle()]

    def _hold(self, chunk: bytes) -> list[Command]:
        self._waiting += chunk
        if self._screening and self._copy.head.status == 200 and (self._over or self._copy.cut):
            self._screen_whole(self._screening)
        if self._over:
            return [self._settle()]
        if len(self._waiting) <= (MAX_REPLY if self._status == 200 else _LARGEST_REFUSAL):
            return []
        withheld = self.attempt.sent_back or (self._screening and self._status == 200)
        return self.stopped(502) if withheld else self._release()

    def _screen_whole(self, screening: Screening) -> None:
        if self._broken or self._copy.cut:
            self._over, self._broken, self._waiting = True, True, bytearray()
            return
        screening.take_whole(bytes(self._copy.body))
        if screening.joined:
            self._waiting = bytearray(screening.joined)
            self._copy.head = _for_changed_body(self._copy.head, 503 if screening.refused else 200)

    def _join(self, joiner: Joiner, chunk: bytes) -> list[Command]:
        if (plain := self._copy.add(chunk)) is None or (self._screening and self._copy.cut):
            plain, self._over, self._broken = b"", True, True
        self._waiting += b"" if self._frames else plain
        # Once the copy is cut, bytes pass as they come.
        flush = self._over or self._copy.cut
        events = (
            [chunk] if self._frames and chunk else sse.take_events(self._waiting, len(plain), flush=flush)
        )
        if self._screening:
            if self._over and self._copy.head.delimited and not (self._broken or self._frames):
                events.append(END)
            events = [out for event in events for out in self._screening.feed(event)]
        shown = [out for event in events for out in self._feed(joiner, event)]
        # The decision falls at the last event, because the upstream may be slow to close.
        if self._settled or not (joiner.ended or self._over or self._copy.cut):
            return self._forward(shown)
        if joiner.silent and self._status == 200:
            self._status = 502
        return [*map(Forward, shown), self._settle()]

    def _feed(self, joiner: Joiner, event: bytes) -> list[bytes]:
        try:
            return joiner.feed(event)
        except Exception as error:
            self._fault, self.may_retry = error, False
            self._over |= joiner.silent
            return [] if joiner.silent else [*joiner.release(), event]

    def _settle(self) -> Settle:
        copy, joiner, self.settling = self._copy, self._joiner, True
        reply = UpstreamReply(
            self._status,
            bytes(copy.body),
            copy.head.content_type,
            copy.first_byte,
            self._forwarded,
            copy.cut,
            joiner.shown() if joiner else b"",
            unsent=self.unsent,
        )
        if screening := self._screening:
            self._fault = self._fault or screening.fault
            # A stream that was held whole, since it passed for JSON, would lose its note to the next attempt.
            self.may_retry &= not (self._holding and screening.stops and sse.is_stream(reply.body))
            shown = reply.shown or screening.joined
            reply = replace(reply, shown=shown, screened=screening.screened(), stops=tuple(screening.stops))
        may_retry = self.may_retry and bool(joiner or self._holding) and not (self._broken or copy.cut)
        return Settle(self, reply, may_retry, only_if_ended=not (self._over or joiner), fault=self._fault)

    def _release(self) -> list[Command]:
        head, waiting = [self._copy.head] if self._holding else [], bytes(self._waiting)
        self._holding, self._waiting = False, bytearray()
        return [*head, *self._forward([waiting])]

    def _forward(self, parts: list[bytes]) -> list[Command]:
        self.done = self._over
        if self._frames:
            return [Forward(part) for part in parts if part]
        data, last = b"".join(parts), self._over and not self._broken
        return [Forward(data, last)] if data or last else []


def _for_changed_body(head: Head, status: int) -> Head:
    headers = [one for one in head.headers if one[0] not in (b"content-length", b"content-encoding")]
    return replace(head, status=status, headers=headers)


def _is_stream(attempt: Attempt, head: Head) -> bool:
    request = attempt.request
    asked = request is not None and request.dialect.streams(request.scan, attempt.client.path)
    return asked and "json" not in head.content_type
