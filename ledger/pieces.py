"""How a body is cut into pieces for the store.

Each request repeats the last, so a body is kept as its pieces. Their digests are listed in pages, each of
which names the page before it, so the pages of a shared prefix are shared too. A large piece is cut again, into parts.
"""

import hashlib
from collections.abc import Callable, Iterator, Sequence

from msgspec import Struct

DIGEST_BYTES = 20
PAGE_PIECES = 16
NO_PAGE = bytes(DIGEST_BYTES)

_SHORTEST_PART, _LONGEST_PART = 4 << 10, 64 << 10
_SLICE = 1 << 20
"""A call on bytes holds the GIL, so a large text is translated in slices of this size."""
_BIT_OF_BYTE = bytes(hashlib.sha256(bytes([byte])).digest()[0] & 1 for byte in range(256))
_END_OF_PART = bytes([0, 0, 0, 1, 0, 1, 1, 0, 0, 1, 1, 1])


def digest_of(data: bytes) -> bytes:
    return hashlib.sha256(data).digest()[:DIGEST_BYTES]


def split_digests(joined: bytes) -> list[bytes]:
    return [joined[start : start + DIGEST_BYTES] for start in range(0, len(joined), DIGEST_BYTES)]


def parts_of(data: bytes) -> Iterator[bytes]:
    """Cuts where the content says, about every 8 KB, so a long text gives the same parts whatever surrounds it.

    Each byte counts as one bit, and a part ends before a fixed run of them. A rolling hash would take a loop in Python.
    """
    start, base, bits = 0, 0, b""
    while start < len(data):
        end = min(start + _LONGEST_PART, len(data))
        if end > base + len(bits):
            base, bits = start, data[start : start + _SLICE].translate(_BIT_OF_BYTE)
        if (found := bits.find(_END_OF_PART, start - base + _SHORTEST_PART, end - base)) >= 0:
            end = base + found
        yield data[start:end]
        start = end


class Pieces(Struct, frozen=True):
    """A body as it is stored: some pieces, a long run that later bodies will repeat, some more pieces."""

    head: Sequence[tuple[bytes, bytes]]
    """The leading pieces, each with its digest."""
    digests: Sequence[bytes]
    """The digest of each piece in the run."""
    pages: Sequence[bytes]
    """See `paged`."""
    piece: Callable[[int], bytes]
    tail: Sequence[bytes]


def page_of(pages: Sequence[bytes], digests: Sequence[bytes], index: int) -> bytes:
    listed = digests[index * PAGE_PIECES : (index + 1) * PAGE_PIECES]
    return (pages[index - 1] if index else NO_PAGE) + b"".join(listed)


def paged(digests: Sequence[bytes], known: Sequence[bytes] = ()) -> list[bytes]:
    """The digest of each full page of a run, given those of its first pages."""
    pages = list(known)
    while (len(pages) + 1) * PAGE_PIECES <= len(digests):
        pages.append(digest_of(page_of(pages, digests, len(pages))))
    return pages
