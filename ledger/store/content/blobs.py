"""Content under its hash, compressed.

An item's text is also in the JSON that brought it, so it is kept as its difference from that blob, its base.
"""

import re
import sys
from collections import deque
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import accumulate, chain, islice, takewhile

from ledger.errors import LedgerError, NotFound
from ledger.pieces import DIGEST_BYTES, NO_PAGE, PAGE_PIECES, Pieces, digest_of, page_of, split_digests
from ledger.store.databases.database import Database
from ledger.store.records import Recipe

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

ITEM_CHUNK = 1 << 18
"""Characters of an item's text in one blob, so that a range of a huge one is read without the rest."""

_MOST_KNOWN = 2048
_BYTES_PER_ROW = 1000
"""Storing a row takes about as long as storing this much more of its data."""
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
    """Gathers one session's new blobs, and knows some that are there already."""

    def __init__(self, *, keep: bool) -> None:
        self.keep = keep
        self.stored: set[bytes] = set()
        self.new: dict[bytes, bytes] = {}
        self._bases: deque[tuple[bytes, bytes]] = deque(maxlen=_MOST_CANDIDATES)
        self._last = Recipe()

    def put(self, data: bytes, digest: bytes | None = None) -> bytes:
        digest = digest or digest_of(data)
        if self.keep and digest not in self.stored and digest not in self.new:
            packs = len(data) >= _WORTH_PACKING
            self.new[digest] = _PACKED + zstd.compress(data, 1) if packs else _PLAIN + data
            if packs and len(data) <= _LARGEST_BASE:
                self._bases.append((digest, data))
        return digest

    def put_text(self, text: str) -> bytes:
        """The digests of its chunks."""
        if len(text) <= ITEM_CHUNK:
            return self._put_chunk(text.encode()) if text else b""
        starts = range(0, len(text), ITEM_CHUNK)
        return b"".join([self._put_chunk(text[start : start + ITEM_CHUNK].encode()) for start in starts])

    def _put_chunk(self, text: bytes) -> bytes:
        digest = digest_of(text)
        if (
            len(text) >= _WORTH_PACKING
            and self._bases
            and digest not in self.stored
            and digest not in self.new
        ):
            sample = _SAME_IN_JSON.search(text, len(text) // 2)
            for name, base in self._bases:
                # A much larger base would make every reading of the text slow.
                if sample and len(text) < len(base) <= 8 * len(text) and sample[0] in base:
                    self.new[digest] = _BASED + name + zstd.compress(text, 3, zstd_dict=_prefix(base))
                    break
        return self.put(text, digest)

    def put_body(self, pieces: Pieces) -> Recipe:
        pages, digests, stored = pieces.pages, pieces.digests, self.stored
        if self.keep:
            done = len(pages)
            while done and pages[done - 1] not in stored:
                done -= 1
            for index in range(done * PAGE_PIECES, len(digests)):
                if digests[index] not in stored:
                    self.put(pieces.piece(index), digests[index])
            for index in range(done, len(pages)):
                self.put(page_of(pages, digests, index), pages[index])
        head = b"".join([self.put(data, digest) for data, digest in pieces.head])
        rest = [*digests[len(pages) * PAGE_PIECES :], *map(self.put, pieces.tail)]
        self._last = Recipe(head, pages[-1] if pages else b"", b"".join(rest))
        return self._last

    def hand_over(self, most: int | None = None) -> dict[bytes, bytes]:
        """The new blobs, or the first `most` bytes of them, which count as stored from now on."""
        self._bases.clear()
        if most is None:
            given, self.new = self.new, {}
        else:
            sizes = accumulate(len(data) + _BYTES_PER_ROW for data in self.new.values())
            count = 1 + sum(1 for _ in takewhile(lambda size: size < most, sizes))
            given = {digest: self.new.pop(digest) for digest in list(islice(self.new, count))}
        self.stored.update(given)
        if len(self.stored) > _MOST_KNOWN and not self.new:
            # What the next request will ask about.
            self.stored &= {*split_digests(self._last.head + self._last.page + self._last.rest)}
        return given


def store(database: Database, session: str, packed: dict[bytes, bytes]) -> None:
    rows = [(session, digest, data) for digest, data in packed.items()]
    database.run_many("INSERT INTO blobs VALUES (?, ?, ?) ON CONFLICT DO NOTHING", rows)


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
