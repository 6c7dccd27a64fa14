"""Which headers pass from end to end."""

from collections.abc import Iterable

RawHeaders = list[tuple[bytes, bytes]]

_HOP_BY_HOP = frozenset(
    b"connection keep-alive proxy-authenticate proxy-authorization proxy-connection te trailer "
    b"transfer-encoding upgrade http2-settings".split()
)
_OURS = b"x-standfast-"


def end_to_end(headers: Iterable[tuple[bytes, bytes]], *dropped: bytes) -> RawHeaders:
    """Without the headers of one hop, standfast's own, and any that start with one of `dropped`."""
    lowered = [(name.lower(), value) for name, value in headers]
    named = {
        token.strip().lower()
        for name, value in lowered
        if name == b"connection"
        for token in value.split(b",")
    }
    unwanted = (_OURS, *dropped)
    return [
        (n, v) for n, v in lowered if n not in _HOP_BY_HOP and n not in named and not n.startswith(unwanted)
    ]


def as_text(headers: Iterable[tuple[bytes, bytes]]) -> list[tuple[str, str]]:
    return [(name.decode("latin-1"), _text(value)) for name, value in headers]


def _text(value: bytes) -> str:
    try:
        return value.decode()
    except UnicodeDecodeError:
        return value.decode("latin-1")
