"""Content under its hash, compressed.

An item's text is also in the JSON that brought it, so it is kept as its difference from that blob, its base.

What other sessions are likely to repeat is shared with them: whatever is large, and all that a session opens with,
which is its instructions, its tools and a fork's history. The rest is the session's own, and cheaper to write.

| First byte | Then                                           |
|------------|------------------------------------------------|
| p, z       | the content, plain or compressed               |
| b          | the digest of its base, and the difference     |
| j          | the keys of its parts                          |
| s          | the key under which one of the above is shared |
"""

import re
import sys
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import accumulate, chain, islice, takewhile

from ledger.errors import LedgerError, NotFound
from ledger.pieces import (
    DIGEST_BYTES,
    NO_PAGE,
    PAGE_PIECES,
    Pieces,
    digest_of,
    page_of,
    parts_of,
    split_digests,
)
from ledger.sessions.session import Session
from ledger.store.content import sharing
from ledger.store.content.sharing import JOINED
from ledger.store.database import Database, placeholders
from ledger.store.records import Recipe

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

ITEM_CHUNK = 1 << 18
"""Characters of an item's text in one blob, so that a range of a huge one is read without the rest."""
_LARGE, _LARGE_AT_OPENING = 256 << 10, 32 << 10
"""Bytes from which a blob is cut into parts. That takes time, which an agent's ordinary step should not pay."""
_MOST_KNOWN = 2048
_BYTES_PER_ROW = 1000
"""Storing a row takes about as long as storing this much more of its data."""
_PLAIN, _PACKED, _BASED, _SHARED = b"p", b"z", b"b", b"s"
_BASE = slice(1, 1 + DIGEST_BYTES)
_WORTH_PACKING = 256
_WORTH_SHARING = 512
_BATCH = 64
_LARGEST_BASE = 1 << 18
_MOST_CANDIDATES = 16
_DEEPEST = 32
"""A base has a base only if it was once an item's text. A deeper chain can only be a cycle made by tampering."""
_SAME_IN_JSON = re.compile(rb'[^"\\\x00-\x1f]{16}')


class BlobWriter:
    """Gathers one session's new blobs, and knows some that are there already."""

    def __init__(self, session: Session, *, keep: bool) -> None:
        self._session, self.keep = session, keep
        self.opening = False
        """The session is new, and has not come to its second request."""
        self.stored: set[bytes] = set()
        self.new: dict[bytes, bytes] = {}
        self._shares: list[sharing.Share] = []
        self._bases: deque[tuple[bytes, bytes]] = deque(maxlen=_MOST_CANDIDATES)
        self._last = Recipe()

    def put(self, data: bytes, digest: bytes | None = None) -> bytes:
        digest = digest or digest_of(data)
        if self._lacks(digest):
            if len(data) < (_LARGE_AT_OPENING if self.opening else _LARGE):
                self._add(digest, _packed(data))
            else:
                parts = [_packed(part) for part in parts_of(data)]
                self._share(digest, sharing.joined(self._session.user, self._session.id, parts))
            if _WORTH_PACKING <= len(data) <= _LARGEST_BASE:
                self._bases.append((digest, data))
        return digest

    def put_reply(self, data: bytes) -> bytes:
        """A stream repeats itself, so it packs best whole. But a first reply may echo what many sessions send."""
        if self.opening or len(data) < _LARGE:
            return self.put(data)
        if self._lacks(digest := digest_of(data)):
            self._add(digest, _packed(data))
        return digest

    def _lacks(self, digest: bytes) -> bool:
        return self.keep and digest not in self.stored and digest not in self.new

    def _add(self, digest: bytes, packed: bytes) -> None:
        if self.opening and len(packed) >= _WORTH_SHARING:
            self._share(digest, [sharing.whole(self._session.user, self._session.id, packed)])
        else:
            self.new[digest] = packed

    def _share(self, digest: bytes, shares: list[sharing.Share]) -> None:
        self.new[digest] = _SHARED + shares[0].key
        self._shares += shares

    def put_text(self, text: str) -> bytes:
        """Add an item's text, and give the digests of its chunks."""
        if len(text) <= ITEM_CHUNK:
            return self._put_chunk(text.encode()) if text else b""
        starts = range(0, len(text), ITEM_CHUNK)
        return b"".join([self._put_chunk(text[start : start + ITEM_CHUNK].encode()) for start in starts])

    def _put_chunk(self, text: bytes) -> bytes:
        digest = digest_of(text)
        if len(text) >= _WORTH_PACKING and self._bases and self._lacks(digest):
            sample = _SAME_IN_JSON.search(text, len(text) // 2)
            for name, base in self._bases:
                # A much larger base would make every reading of the text slow.
                if sample and len(text) < len(base) <= 8 * len(text) and sample[0] in base:
                    difference = zstd.compress(text, 3, zstd_dict=_prefix(base))
                    self._add(digest, _BASED + name + difference)
                    break
        return self.put(text, digest)

    def put_body(self, pieces: Pieces) -> Recipe:
        pages, digests, stored = pieces.pages, pieces.digests, self.stored
        self.opening = self.opening and self._last == Recipe()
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

    def store(self, database: Database, most: int | None = None) -> None:
        """Write the new blobs, or about `most` bytes of them, which count as stored from now on."""
        self._bases.clear()
        if self._shares:
            count = _fitting((share.data for share in self._shares), most)
            shares, self._shares = self._shares[:count], self._shares[count:]
            sharing.store(database, shares)
            if most is not None:
                return  # a blob's row follows all that it names
        if most is None:
            given, self.new = self.new, {}
        else:
            first = list(islice(self.new, _fitting(self.new.values(), most)))
            given = {digest: self.new.pop(digest) for digest in first}
        self.stored.update(given)
        if len(self.stored) > _MOST_KNOWN and not self.new:
            # The next request will ask only about the last one's pieces.
            self.stored &= {*split_digests(self._last.head + self._last.page + self._last.rest)}
        rows = [(self._session.id, digest, data) for digest, data in given.items()]
        database.run_many("INSERT INTO blobs VALUES (?, ?, ?) ON CONFLICT DO NOTHING", rows)


def _fitting(rows: Iterable[bytes], most: int | None) -> int:
    """How many of the rows add up to about `most` bytes. It is at least one."""
    sizes = accumulate(len(data) + _BYTES_PER_ROW for data in rows)
    return 1 + sum(1 for _ in takewhile(lambda size: most is None or size < most, sizes))


class NotKept(NotFound):
    """Content that a record names is not there."""


class Damaged(LedgerError):
    """Content is not what its digest says."""


def _packed(data: bytes) -> bytes:
    return _PACKED + zstd.compress(data, 1) if len(data) >= _WORTH_PACKING else _PLAIN + data


def _unpacked(data: bytes) -> bytes:
    return bytes(data[1:]) if data[:1] == _PLAIN else zstd.decompress(data[1:])


def _prefix(base: bytes) -> tuple[zstd.ZstdDict, int]:
    return zstd.ZstdDict(base, is_raw=True).as_prefix


def fetch(database: Database, session: str, digests: Sequence[bytes]) -> dict[bytes, bytes]:
    """Read the blobs that are kept, still packed, with the bases and shared rows that they name."""
    found: dict[bytes, bytes] = {}
    while digests:
        sql = f"SELECT digest, data FROM blobs WHERE session = ? AND digest IN ({placeholders(digests)})"
        rows = {bytes(digest): data for digest, data in database.rows(sql, (session, *digests))}
        rows |= sharing.fetch(database, _named(rows.values(), _SHARED))
        rows |= sharing.fetch(database, _named(rows.values(), JOINED))
        found |= rows
        digests = list({bytes(data[_BASE]) for data in rows.values() if _form(data) == _BASED} - found.keys())
    return found


def _form(data: object) -> bytes:
    """A blob's first byte. An edit of the database may have left a value of any type."""
    return bytes(data[:1]) if isinstance(data, bytes | memoryview) else b""


def _named(rows: Iterable[bytes], form: bytes) -> list[bytes]:
    return [key for data in rows if _form(data) == form for key in split_digests(bytes(data[1:]))]


def unpack(found: dict[bytes, bytes], digest: bytes, depth: int = 0) -> bytes:
    """Unpack a blob that was fetched, and check it against its digest."""
    data = _kept(found, digest)
    with suppress(zstd.ZstdError, TypeError, ValueError):
        if data[:1] == _SHARED:
            data = _kept(found, bytes(data[1:]))
        if data[:1] == _BASED and depth < _DEEPEST:
            base = unpack(found, bytes(data[_BASE]), depth + 1)
            content = zstd.decompress(data[_BASE.stop :], _prefix(base))
        elif data[:1] == JOINED:
            content = b"".join([_unpacked(_kept(found, key)) for key in _named([data], JOINED)])
        else:
            content = _unpacked(data)
        if digest_of(content) == digest:
            return content
    raise Damaged("Stored content was changed or is damaged. `standfast audit verify` says where.")


def _kept(found: dict[bytes, bytes], name: bytes) -> bytes:
    if name not in found:
        raise NotKept("That content is not kept: it was erased, or the archive holds only hashes.")
    return found[name]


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
