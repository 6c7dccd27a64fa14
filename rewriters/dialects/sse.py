"""Reads server-sent events."""

import re
from collections.abc import Iterator

DONE = b"[DONE]"
_BLANK_LINE = re.compile(rb"\n\n+")


def is_stream(body: bytes) -> bool:
    # Some servers label a stream wrongly or not at all, so the body decides.
    return body[:64].lstrip(b"\xef\xbb\xbf \r\n").startswith((b"data:", b"event:", b"id:", b"retry:", b":"))


def ends_event(tail: bytes) -> bool:
    return tail.endswith((b"\n\n", b"\r\n\r\n", b"\r\r"))


def events(body: bytes) -> list[bytes]:
    """Each event's lines. The last may be cut short."""
    if b"\r" in body:
        body = body.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
    body = body.removeprefix(b"\xef\xbb\xbf")
    return _BLANK_LINE.split(body) if b"\n\n\n" in body else body.split(b"\n\n")


def data_of(event: bytes) -> bytes:
    return b"\n".join(line[5:] for line in event.split(b"\n") if line.startswith(b"data:")).strip()


def frame(data: bytes) -> Iterator[bytes]:
    """A WebSocket message as an event, which is how replies of both kinds are kept."""
    for line in data.splitlines():
        yield b"data: %b\n" % line
    yield b"\n"
