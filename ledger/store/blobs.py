"""Content under its hash, compressed."""

import sys
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import chain

from ledger.errors import LedgerError, NotFound
from ledger.pieces import DIGEST_BYTES, NO_PAGE, PAGE_PIECES, Pieces, digest_of, page_of, split_digests
from ledger.store.database import Database
from ledger.store.records import Recipe

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

_PLAIN, _PACKED = b"p", b"z"
_WORTH_PACKING = 256
_BATCH = 64


class BlobWriter:
    """Gathers a session's new blobs. `stored` holds digests that are known to be there already."""

    def __init__(self, stored: set[bytes], *, keep: bool) -> None:
        self._stored, self._keep = stored, keep
        self.new: dict[bytes, bytes] = {}

    def put(self, data: bytes, digest: bytes | None = None) -> bytes:
        digest = digest or digest_of(data)
        if self._keep and digest not in self._stored and digest not in self.new:
            packs = len(data) >= _WORTH_PACKING
            self.new[digest] = _PACKED + zstd.compress(data, 1) if packs else _PLAIN + data
        return digest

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


def unpack(data: bytes, digest: bytes) -> bytes:
    """It refuses any content but that of the digest, which a record gives."""
    with suppress(zstd.ZstdError, TypeError):
        content = bytes(data[1:]) if data[:1] == _PLAIN else zstd.decompress(data[1:])
        if digest_of(content) == digest:
            return content
    raise Damaged("Stored content was changed or is damaged. `standfast audit verify` says where.")


def fetch(database: Database, session: str, digests: Sequence[bytes]) -> dict[bytes, bytes]:
    """Those that are kept, still packed."""
    sql = f"SELECT digest, data FROM blobs WHERE session = ? AND digest IN ({', '.join('?' * len(digests))})"
    rows = database.rows(sql, (session, *digests)) if digests else []
    return {bytes(digest): data for digest, data in rows}


def read(database: Database, session: str, digests: Sequence[bytes]) -> Iterator[bytes]:
    for start in range(0, len(digests), _BATCH):
        batch = digests[start : start + _BATCH]
        found = fetch(database, session, batch)
        for digest in batch:
            if digest not in found:
                raise NotKept("That content is not kept: it was erased, or the archive holds only hashes.")
            yield unpack(found[digest], digest)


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
