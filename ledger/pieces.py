"""How a body is cut up for keeping.

Each request repeats the last, so a body is kept as its pieces. Their digests are listed in pages, each of
which names the page before it, so the pages of a shared prefix are shared too.
"""

import hashlib
from collections.abc import Callable, Sequence

from msgspec import Struct

DIGEST_BYTES = 20
PAGE_PIECES = 16
NO_PAGE = bytes(DIGEST_BYTES)


def digest_of(data: bytes) -> bytes:
    return hashlib.sha256(data).digest()[:DIGEST_BYTES]


def split_digests(joined: bytes) -> list[bytes]:
    return [joined[start : start + DIGEST_BYTES] for start in range(0, len(joined), DIGEST_BYTES)]


class Pieces(Struct, frozen=True):
    """A body cut up for keeping: some pieces, a long run that later bodies will repeat, some more pieces."""

    head: Sequence[tuple[bytes, bytes]]
    """Each with its digest."""
    digests: Sequence[bytes]
    """Of each piece in the run."""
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
