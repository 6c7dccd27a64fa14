"""Which headers pass from end to end."""

from ledger.caching import memoised

RawHeaders = list[tuple[bytes, bytes]]
"""Header names are in lower case."""

_HOP_BY_HOP = frozenset(
    b"connection keep-alive proxy-authenticate proxy-authorization proxy-connection te trailer "
    b"transfer-encoding upgrade http2-settings".split()
)
_OURS = b"x-standfast-"


def end_to_end(headers: RawHeaders, *dropped: bytes) -> RawHeaders:
    """Without the headers of one hop, standfast's own, and any that start with one of `dropped`."""
    of_hop, unwanted = _HOP_BY_HOP, (_OURS, *dropped)
    for name, value in headers:
        if name == b"connection" and value not in of_hop:
            of_hop = of_hop.union(token.strip().lower() for token in value.split(b","))
    return [pair for pair in headers if pair[0] not in of_hop and not pair[0].startswith(unwanted)]


def as_text(headers: RawHeaders) -> list[tuple[str, str]]:
    return [(name.decode("latin-1"), _text(value)) for name, value in headers]


def _text(value: bytes) -> str:
    try:
        return value.decode()
    except UnicodeDecodeError:
        return value.decode("latin-1")


@memoised(1 << 16, weight=2)
def _name_and_passes(name: bytes) -> tuple[str, bool]:
    return name.decode("latin-1"), name not in (b"host", b"expect") and bool(end_to_end([(name, b"")]))


def read_headers(raw: RawHeaders) -> tuple[dict[str, str], RawHeaders]:
    """A client's headers as text, and those that go upstream. Every request pays for this, so it is one pass."""
    headers, forwarded = {}, []
    for header in raw:
        name, passes = _name_and_passes(header[0])
        value = header[1]
        if not value.isascii() or (name == "connection" and value != b"keep-alive"):
            return dict(as_text(raw)), [one for one in end_to_end(raw) if _name_and_passes(one[0])[1]]
        headers[name] = value.decode()
        if passes:
            forwarded.append(header)
    return headers, forwarded
