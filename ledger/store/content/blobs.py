"""Content under its hash, compressed.

An item's text is also in the JSON that brought it, so it is kept as its difference from that blob, its base.
"""

import re
import sys
from collections import deque
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import chain

from ledger.errors import LedgerError, NotFound
from ledger.pieces import DIGEST_BYTES, NO_PAGE, PAGE_PIECES, Pieces, digest_of, page_of, split_digests
from ledger.store.databases.database import Database
from ledger.store.records import Recipe

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

_PLAIN, _PACKED, _BASED = b"p", b"z", b"b"
_BASE = slice(1, 1 + DIGEST_BYTES)
_WORTH_PACKING = 256
_BATCH = 64
_LARGEST_BASE = 1 << 18
_MOST_CANDIDATES = 16
_DEEPEST = 32
"""A base has a base only if it was once an item's text. Past this, someone has tied them in a ring."""
_SAME_IN_JSON = re.compile(rb'[^"\\\x00-\x1f]{16}')


class BlobWriter:
    """Gathers a session's new blobs. `stored` holds digests that are known to be there already."""

    def __init__(self, stored: set[bytes], *, keep: bool) -> None:
        self._stored, self._keep = stored, keep
        self.new: dict[bytes, bytes] = {}
        self._bases: deque[tuple[bytes, bytes]] = deque(maxlen=_MOST_CANDIDATES)

    def put(self, data: bytes, digest: bytes | None = None) -> bytes:
        digest = digest or digest_of(data)
        if self._wants(digest):
            packs = len(data) >= _WORTH_PACKING
            self.new[digest] = _PACKED + zstd.compress(data, 1) if packs else _PLAIN + data
            if packs and len(data) <= _LARGEST_BASE:
                self._bases.append((digest, data))
        return digest

    def put_text(self, text: bytes) -> bytes:
        digest = digest_of(text)
        if self._wants(digest) and len(text) >= _WORTH_PACKING and self._bases:
            sample = _SAME_IN_JSON.search(text, len(text) // 2)
            for name, base in self._bases:
                # A much larger base would make every reading of the text slow.
                if sample and len(text) < len(base) <= 8 * len(text) and sample[0] in base:
                    self.new[digest] = _BASED + name + zstd.compress(text, 3, zstd_dict=_prefix(base))
                    break
        return self.put(text, digest)

    def _wants(self, digest: bytes) -> bool:
        return self._keep and digest not in self._stored and digest not in self.new

    def put_body(self, pieces: Pieces) -> Recipe:
        pages, digests = pieces.pages, pieces.digests
        done = next((count for count in range(len(pages), 0, -1) if pages[count - 1] in self._stored), 0)
        for index in range(done * PAGE_PIECES, len(digests) if self._keep else 0):
            if digests[index] not in self._stored:
                self.put(pieces.piece(index), digests[index])
        for index in range(done, len(pages) if self._keep else 0):
            self.put(page_of(pages, digests, index), pages[index])
        rest = [*digests[len(pages) * PAGE_PIECES :], *map(self.put, pieces.tail)]
        return Recipe(b"".join(map(self.put, pieces.head)), pages[-1] if pages else b"", b"".join(rest))


class NotKept(NotFound):
    """Content that a record names is not there."""


class Damaged(LedgerError):
    """Content is not what its digest says."""


def _prefix(base: bytes) -> tuple[zstd.ZstdDict, int]:
    return zstd.ZstdDict(base, is_raw=True).as_prefix


def fetch(database: Database, session: str, digests: Sequence[bytes]) -> dict[bytes, bytes]:
    """Those that are kept, and their bases, still packed."""
    found: dict[bytes, bytes] = {}
    while digests:
        sql = f"SELECT digest, data FROM blobs WHERE session = ? AND digest IN ({', '.join('?' * len(digests))})"
        rows = [(bytes(digest), data) for digest, data in database.rows(sql, (session, *digests))]
        found.update(rows)
        based = (data for _, data in rows if isinstance(data, bytes | memoryview) and data[:1] == _BASED)
        digests = list({bytes(data[_BASE]) for data in based} - found.keys())
    return found


def unpack(found: dict[bytes, bytes], digest: bytes, depth: int = 0) -> bytes:
    """One of those that were fetched. It refuses any content but that of the digest, which a record gives."""
    if digest not in found:
        raise NotKept("That content is not kept: it was erased, or the archive holds only hashes.")
    data = found[digest]
    with suppress(zstd.ZstdError, TypeError, ValueError):
        if data[:1] == _BASED and depth < _DEEPEST:
            base = unpack(found, bytes(data[_BASE]), depth + 1)
            content = zstd.decompress(data[_BASE.stop :], _prefix(base))
        else:
            content = bytes(data[1:]) if data[:1] == _PLAIN else zstd.decompress(data[1:])
        if digest_of(content) == digest:
            return content
    raise Damaged("Stored content was changed or is damaged. `standfast audit verify` says where.")


def read(database: Database, session: str, digests: Sequence[bytes]) -> Iterator[bytes]:
    for start in range(0, len(digests), _BATCH):
        batch = digests[start : start + _BATCH]
        found = fetch(database, session, batch)
        yield from (unpack(found, digest) for digest in batch)


def read_page(database: Database, session: str, page: bytes) -> tuple[bytes, list[bytes]]:
    """The page before this one, and the pieces that this one lists."""
    (content,) = read(database, session, [page])
    return content[:DIGEST_BYTES], split_digests(content[DIGEST_BYTES:])


def digests_of(database: Database, session: str, recipe: Recipe) -> list[bytes]:
    """The pieces of a body, in order."""
    listed, page = [split_digests(recipe.rest)], recipe.page or NO_PAGE
    while page != NO_PAGE:
        page, pieces = read_page(database, session, page)
        listed.append(pieces)
    return [*split_digests(recipe.head), *chain.from_iterable(reversed(listed))]
