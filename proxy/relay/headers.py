"""Which headers pass from end to end."""

RawHeaders = list[tuple[bytes, bytes]]
"""With names in lower case."""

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
