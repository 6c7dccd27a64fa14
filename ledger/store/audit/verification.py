"""Checks the whole ledger, a page at a time, and stops at the first record that is not as it was written.

It holds no lock, so a server may append, and an admin erase, while it reads. Whatever seems to be missing is
therefore checked against the erasures as they stand at that moment.
"""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from typing import Literal, TypeVar

from cachetools import FIFOCache
from msgspec import DecodeError, json

from ledger.errors import LedgerError, NotFound
from ledger.pieces import NO_PAGE, digest_of, split_digests
from ledger.store import records, redaction, seals
from ledger.store.content import blobs
from ledger.store.database import Database
from ledger.store.index import INDEXED, index_row
from ledger.store.loading import load
from ledger.store.records import COLUMNS, GENESIS, Record, ReplyRecord, RequestRecord, StoredItem
from ledger.store.team import access_records

What = Literal["changed", "removed", "reordered"]
Head = tuple[int, bytes]
T = TypeVar("T")

_PAGE = 200
_MOST_REMEMBERED = 20_000
_REQUEST, _REPLY, _ITEMS = (
    json.Decoder(RequestRecord),
    json.Decoder(ReplyRecord),
    json.Decoder(list[StoredItem]),
)


class Fault(Exception):
    def __init__(self, seq: int, what: What, detail: str, session: object = "") -> None:
        super().__init__(f"Record {seq} was {what}: {detail}.")
        self.seq, self.what, self.session = seq, what, str(session)


@dataclass(slots=True)
class Verification:
    database: Database
    anchor: Head | None = None
    """A head that was exported earlier, and must still be part of the chain."""
    head: Head = (0, GENESIS)
    """How far the chain has been found whole."""
    done: int = 0
    total: int = 0
    gaps: Counter[str] = field(default_factory=Counter)
    """The gaps that the chain accounts for: sessions forgotten, archives expired, requests kept as hashes."""
    _checked: FIFOCache[tuple[str, bytes], None] = field(default_factory=lambda: FIFOCache(_MOST_REMEMBERED))
    """The blobs and pages that were found whole, by session and digest."""

    def steps(self) -> Iterator[None]:
        """Pauses after each page, and raises the first `Fault`."""
        ((last,),) = self.database.rows("SELECT COALESCE(MAX(seq), 0) FROM records")
        self.total = last + self.database.rows("SELECT COUNT(*) FROM sessions")[0][0]
        yield
        for (seq,) in self.database.rows("SELECT seq FROM records WHERE seq < 1 LIMIT 1"):
            raise Fault(seq, "changed", "it stands before the start of the chain")
        while self.head[0] < last:
            for record in self._page(self.head[0]):
                self._read(partial(self._check_link, record), self.head[0] + 1, "it, or a record after it,")
                self._read(partial(self._check_body, record), record.seq, "its content", record.session)
                self.head, self.done = (record.seq, bytes(record.hash)), record.seq
                if self.anchor and self.anchor[0] == record.seq and self.anchor != self.head:
                    raise Fault(
                        record.seq, "changed", "the chain up to it is not the one whose head was exported"
                    )
            yield
        if self.anchor and self.anchor[0] > self.head[0]:
            detail = (
                f"the chain ends at record {self.head[0]}, and the exported head is record {self.anchor[0]}"
            )
            raise Fault(self.head[0] + 1, "removed", detail)
        for sealed in (seals.POLICIES, seals.BINDINGS, seals.USERS):
            self._check_sealed(sealed)
        self._check_users_remain()
        yield from self._check_sessions()

    def _read(self, read: Callable[[], T], seq: int, what: str, session: object = "") -> T:
        """An edit can leave a value that the database itself refuses to give, such as text that is no UTF-8."""
        with suppress(LedgerError):
            return read()
        self.database.rows("SELECT MAX(seq) FROM records")  # a database that is or was away is no tampering
        try:
            return read()
        except LedgerError as error:
            raise Fault(seq, "changed", f"{what} cannot be read", session) from error

    def _page(self, after: int) -> list[Record]:
        sql = f"SELECT {COLUMNS} FROM records WHERE seq > ? ORDER BY seq LIMIT ?"
        try:
            rows = self.database.rows(sql, (after, _PAGE))
        except LedgerError:
            rows = self._read(partial(self.database.rows, sql, (after, 1)), after + 1, "it")
        if not rows:
            raise Fault(after + 1, "removed", "the chain now ends before it")
        return [Record(*row) for row in rows]

    def _check_link(self, record: Record) -> None:
        seq = self.head[0] + 1
        if record.seq == seq and self._comes_next(record):
            return
        after = self.head[0]
        sql = (
            f"SELECT {COLUMNS.replace('body', 'NULL')} FROM records WHERE seq > ? ORDER BY seq LIMIT {_PAGE}"
        )
        while rows := self.database.rows(sql, (after,)):
            for other in (Record(*row) for row in rows):
                if self._comes_next(other):
                    raise Fault(seq, "reordered", f"it now stands at {other.seq}", other.session)
            after = rows[-1][0]
        if record.seq != seq:
            raise Fault(seq, "removed", f"the chain goes on at record {record.seq}")
        detail = (
            "its hash does not follow from the record before, so it was altered or took the place of another"
        )
        raise Fault(seq, "changed", detail, record.session)

    def _comes_next(self, record: Record) -> bool:
        seq, previous = self.head
        try:
            return records.link(previous, seq + 1, *record[1:6], bytes(record.digest)) == bytes(record.hash)
        except TypeError:
            return False

    def _check_body(self, record: Record) -> None:
        def fault(what: What, detail: str) -> Fault:
            return Fault(record.seq, what, f"{detail} ({record.kind} record)", record.session)

        if record.body is None:
            excuses = ("session", "content") if record.kind in redaction.EXPIRING else ("session",)
            if record.kind == "erasure" or self._erased(record) not in excuses:
                raise fault("removed", "its body is gone, and no erasure accounts for that")
            return
        if not isinstance(record.body, str) or digest_of(record.body.encode()) != bytes(record.digest):
            raise fault("changed", "its body does not match its digest")
        try:
            self._check_content(record, record.body)
        except blobs.Damaged as error:
            raise fault("changed", "stored content that it names does not match its digest") from error
        except blobs.NotKept as error:
            if not self._erased(record):
                raise fault("removed", "stored content that it names is gone, with no erasure") from error
        except DecodeError as error:
            raise fault("changed", "its body is not one that standfast writes") from error

    def _erased(self, record: Record) -> str | None:
        erasure = records.last_erasure(self.database, record.session)
        return erasure[1].what if erasure and erasure[0] > record.seq else None

    def _check_content(self, record: Record, body: str) -> None:
        match record.kind:
            case "request":
                request = _REQUEST.decode(body)
                if request.hashed:
                    self.gaps["hashed"] += 1
                    return
                recipe, pins = request.body, [splice.blob for splice in request.splices]
                self._check_blobs(record.session, [*split_digests(recipe.head + recipe.rest), *pins])
                self._check_pages(record.session, recipe.page or NO_PAGE)
            case "reply" if not (reply := _REPLY.decode(body)).hashed:
                self._check_blobs(record.session, split_digests(reply.body))
            case "items":
                kept = b"".join(item.blobs for item in _ITEMS.decode(body) if not item.hashed)
                self._check_blobs(record.session, split_digests(kept))
            case "erasure":
                whole = json.decode(body, type=records.Erasure).what == "session"
                self.gaps["forgotten" if whole else "expired"] += 1

    def _check_blobs(self, session: str, digests: Sequence[bytes]) -> None:
        new = [digest for digest in digests if (session, digest) not in self._checked]
        for _ in blobs.read(self.database, session, new):
            pass  # reading checks each against its digest
        self._checked.update(((session, digest), None) for digest in new)

    def _check_pages(self, session: str, page: bytes) -> None:
        pages = []
        while page != NO_PAGE and (session, page) not in self._checked:
            pages.append(page)
            page, pieces = blobs.read_page(self.database, session, page)
            self._check_blobs(session, pieces)
        self._checked.update(((session, page), None) for page in reversed(pages))

    def _check_sealed(self, sealed: seals.Sealed) -> None:
        latest = f"SELECT {sealed.filed_by}, MAX(seq) FROM {sealed.seals} GROUP BY 1 ORDER BY 2"
        for key, seq in self.database.rows(latest):
            row = f"{sealed.label.format(key)}, which it seals,"
            if self._read(partial(seals.intact, self.database, sealed, key), seq, row):
                continue
            if self.database.rows(f"SELECT 1 FROM {sealed.table} WHERE {sealed.key} = ?", (key,)):
                raise Fault(seq, "changed", f"{row} is not as it was stored")
            raise Fault(seq, "removed", f"{row} is gone")
        unsealed = (
            f"SELECT {sealed.key} FROM {sealed.table} EXCEPT SELECT {sealed.filed_by} FROM {sealed.seals}"
        )
        for (key,) in self.database.rows(unsealed):
            raise Fault(self.head[0] + 1, "removed", f"no record seals {sealed.label.format(key)}")

    def _check_users_remain(self) -> None:
        """A user whose row was deleted before users were sealed has no seal that would show it."""
        sql = (
            f"SELECT seq, owner FROM records WHERE session = '' AND kind = '{access_records.USER}' AND "
            "NOT EXISTS (SELECT 1 FROM users WHERE name = records.owner) ORDER BY seq LIMIT 1"
        )
        for seq, name in self.database.rows(sql):
            raise Fault(seq, "removed", f"user {name}, whom it adds, is gone")

    def _check_sessions(self) -> Iterator[None]:
        """The list of sessions is outside the chain, and decides what is shown and to whom."""
        unlisted = (
            "SELECT seq, session FROM records WHERE kind = 'events' AND ref = 1 AND body IS NOT NULL AND "
            "NOT EXISTS (SELECT 1 FROM sessions WHERE id = records.session) ORDER BY seq LIMIT 1"
        )
        for seq, session in self.database.rows(unlisted):
            raise Fault(
                seq, "removed", "the session that it opens is gone from the list of sessions", session
            )
        sql = (
            "SELECT id, (SELECT MIN(seq) FROM records WHERE session = sessions.id AND kind = 'events' AND ref = 1) "
            "FROM sessions WHERE id > ? ORDER BY id LIMIT 20"
        )
        after = ""
        while rows := self.database.rows(sql, (after,)):
            for session, opening in rows:
                seq = opening or self.head[0] + 1
                self._read(partial(self._check_session, session, seq), seq, "its session's listing", session)
            after, self.done = rows[-1][0], min(self.done + len(rows), self.total)
            yield

    def _check_session(self, session: str, opening: int) -> None:
        sql = (
            f"SELECT {', '.join(INDEXED)}, "
            "(SELECT COALESCE(MAX(ref), 0) FROM records WHERE session = sessions.id AND kind = 'events') "
            "FROM sessions WHERE id = ?"
        )
        if not (rows := self.database.rows(sql, (session,))):
            return  # forgotten a moment ago
        *row, version = rows[0]
        listed = row[INDEXED.index("version")]
        try:
            expected = index_row(load(self.database, session, version), version)
            wrong = [
                name for name, *values in zip(INDEXED, row, expected, strict=True) if values[0] != values[1]
            ]
        except (NotFound, LedgerError):
            wrong = ["id"]
        if not wrong or not self.database.rows("SELECT 1 FROM sessions WHERE id = ?", (session,)):
            return
        if isinstance(listed, int) and listed > version:
            detail = "the list of sessions counts records that the chain does not hold"
            raise Fault(self.head[0] + 1, "removed", detail, session)
        detail = f"the list of sessions disagrees with its session's records on {', '.join(wrong)}"
        raise Fault(opening, "changed", detail, session)
