"""A client's headers as text, and those of them that go upstream. Every request pays for this, so it is one pass."""

from ledger.caching import memoised
from proxy.relay.headers import RawHeaders, as_text, end_to_end


@memoised(1 << 16, weight=2)
def _about(name: bytes) -> tuple[str, bool]:
    return name.decode("latin-1"), name not in (b"host", b"expect") and bool(end_to_end([(name, b"")]))


def read_headers(raw: RawHeaders) -> tuple[dict[str, str], RawHeaders]:
    """The names must be in lower case, as ASGI gives them."""
    headers, forwarded = {}, []
    for header in raw:
        name, passes = _about(header[0])
        value = header[1]
        if not value.isascii() or (name == "connection" and value != b"keep-alive"):
            return dict(as_text(raw)), [one for one in end_to_end(raw) if _about(one[0])[1]]
        headers[name] = value.decode()
        if passes:
            forwarded.append(header)
    return headers, forwarded
