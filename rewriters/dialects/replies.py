"""Reads a reply's bytes, whole or streamed."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import Any

from ledger.prompt import Reply
from rewriters.dialects import sse
from rewriters.dialects.dialect import Dialect
from rewriters.scan import Unreadable, decode
from rewriters.values import mapping

_LONGEST_ERROR = 2000


def read_reply(dialect: Dialect, status: int, body: bytes) -> Reply:
    """It never raises: a reply that cannot be read has taught nothing."""
    if status >= 300:
        return Reply("failed", error=body[:_LONGEST_ERROR].decode(errors="replace") or f"status {status}")
    if sse.is_stream(body):
        return dialect.streamed_reply(events_of(filter(dialect.worth_reading, sse.events(body))))
    with suppress(Unreadable):
        return dialect.reply(mapping(decode(body)))
    return Reply()


def events_of(events: Iterable[bytes]) -> Iterator[dict[str, Any]]:
    for event in events:
        data = sse.data_of(event)
        if data == sse.DONE:
            yield {"done": True}
        elif data:
            with suppress(Unreadable):
                yield mapping(decode(data))
