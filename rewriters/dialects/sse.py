"""Reads server-sent events."""

import re
from collections.abc import Iterable
from itertools import pairwise

DONE = b"[DONE]"
# An event from its first data line: that line, and the lines after it, of which there are seldom any.
_DATA = re.compile(rb"\ndata:([^\n]*+)((?:\n[^\n]++)*+)")
_EVENT_END = re.compile(rb"\n\r?\n|\r\r")


def is_stream(body: bytes) -> bool:
    # Some servers label a stream wrongly or not at all, so the body decides.
    return body[:64].lstrip(b"\xef\xbb\xbf \r\n").startswith((b"data:", b"event:", b"id:", b"retry:", b":"))


def ends_event(tail: bytes) -> bool:
    return tail.endswith((b"\n\n", b"\r\n\r\n", b"\r\r"))


def take_events(buffer: bytearray, new: int, *, flush: bool) -> list[bytes]:
    """Take the whole events out of a buffer that has just grown by `new` bytes. With `flush`, the rest goes too."""
    ends = [match.end() for match in _EVENT_END.finditer(buffer, max(len(buffer) - new - 2, 0))]
    ends += [len(buffer)] if flush else []
    events = [bytes(buffer[start:end]) for start, end in pairwise([0, *ends]) if start < end]
    del buffer[: ends[-1] if ends else 0]
    return events


def payloads(body: bytes) -> list[bytes]:
    """Each event's data, perhaps with space around it. The last may be cut short."""
    found = _DATA.findall(b"\n" + _plain(body))
    return [data_of(b"data:" + line + more) if more else line for line, more in found]


def events_holding(body: bytes, signs: Iterable[re.Pattern[bytes]]) -> list[bytes]:
    """The lines of each event in which a sign is found. All the others cost only the search."""
    body, found = _plain(body), {}
    for sign in signs:
        end = 0
        while match := sign.search(body, end):
            start, end = body.rfind(b"\n\n", 0, match.start()), body.find(b"\n\n", match.end())
            start, end = 0 if start < 0 else start + 2, len(body) if end < 0 else end
            found[start] = body[start:end]
    return [found[start] for start in sorted(found)]


def _plain(body: bytes) -> bytes:
    if b"\r" in body:
        body = body.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
    return body.removeprefix(b"\xef\xbb\xbf")


def data_of(event: bytes) -> bytes:
    return b"\n".join(line[5:] for line in event.split(b"\n") if line.startswith(b"data:")).strip()


def frame(data: bytes) -> bytes:
    """A WebSocket message as an event, which is how replies of both kinds are kept."""
    return b"data: %b\n\n" % b"\ndata: ".join(data.splitlines())
