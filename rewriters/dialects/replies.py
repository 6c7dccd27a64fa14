"""Reads a reply's bytes, whole or streamed."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import Any

from msgspec import DecodeError, json

from ledger.prompt import Reply
from rewriters.dialects import sse
from rewriters.dialects.dialect import Dialect
from rewriters.dialects.seam import Event
from rewriters.scan import Unreadable, decode
from rewriters.values import mapping, objects, string

_LONGEST_ERROR = 2000
_EVENT = json.Decoder(dict[str, Any], float_hook=float)


def read_reply(dialect: Dialect, status: int, body: bytes) -> Reply:
    """It never raises: a reply that cannot be read has taught nothing."""
    if status >= 300:
        return Reply("failed", error=body[:_LONGEST_ERROR].decode(errors="replace") or f"status {status}")
    try:
        whole, ended = body_of(dialect, body)
    except Unreadable:
        return Reply()
    reply = dialect.reply(whole)
    return reply if ended else Reply("open", reply.id, reply.items, reply.usage)


def body_of(dialect: Dialect, reply: bytes) -> tuple[dict[str, Any], bool]:
    """A reply as one object, streamed or not, and whether all of it came."""
    if sse.is_stream(reply):
        return dialect.assemble(_events(dialect.payloads(reply)))
    whole = decode(reply)
    # A stream may also come as one list of its events.
    return dialect.assemble(objects(whole)) if isinstance(whole, list) else (mapping(whole), True)


def has_output(dialect: Dialect, reply: bytes) -> bool:
    """Whether a stream holds any of the model's output, whatever came after that."""
    events = [event for event in _events(sse.payloads(reply)) if not event.get("error")]
    if any(string(event.get("type")).endswith("delta") for event in events):
        return True
    return bool(dialect.reply(dialect.assemble(events)[0]).items)


def _events(payloads: Iterable[bytes]) -> Iterator[Event]:
    for data in payloads:
        try:
            yield _EVENT.decode(data)
        except (DecodeError, UnicodeDecodeError, RecursionError):
            with suppress(Unreadable):
                yield {"done": True} if data.strip() == sse.DONE else mapping(decode(data.strip()))
