"""The write side of the ledger: sessions are loaded, changed by the core, and saved in one transaction.

Several processes may share a database. Each keeps the sessions that it has loaded, and catches up on the
others' events before it uses one, so no process needs to hear from another.
"""

import secrets
import time
from collections import OrderedDict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field

from msgspec import DecodeError, json
from msgspec.structs import replace

from ledger.errors import LedgerError, NotFound
from ledger.prompt import Item
from ledger.sessions.events import Event
from ledger.sessions.session import Session
from ledger.store import records
from ledger.store.content.blobs import BlobWriter
from ledger.store.databases.database import Database
from ledger.store.discretion import DiscreetSession, for_keeping
from ledger.store.records import Chain, ReplyRecord, RequestRecord, StoredItem

ITEM_CHUNK = 1 << 18
"""Characters of an item's text in one blob, so that a range of a huge one is read without the rest."""
CACHE_BYTES = 32 << 20
_BYTES_PER_STORED_BYTE = 6
_BYTES_PER_SESSION = 8000
_MOST_CANDIDATES = 16
_MOST_DIGESTS = 4096
_ITEMS_PER_RECORD = 256

INDEXED = (
    *("id", "owner", "name", "relation", "parent", "client", "created"),
    *("project", "title", "updated", "version", "requests", "windows", "entries", "alerts"),
)
"""The columns of `sessions` that repeat what the events say."""
_INDEX = (
    f"INSERT INTO sessions ({', '.join(INDEXED)}) VALUES ({', '.join('?' * len(INDEXED))}) ON CONFLICT (id) DO "
    f"UPDATE SET {', '.join(f'{name} = excluded.{name}' for name in INDEXED[INDEXED.index('project') :])}"
)
_EVENTS = json.Decoder(list[Event])


@dataclass(slots=True)
class _Loaded:
    session: Session
    version: int = 0
    erasures: int = 0
    size: int = _BYTES_PER_SESSION
    blobs: set[bytes] = field(default_factory=set)
    stale: bool = False
    """It holds changes that were never committed."""


def _catch_up(database: Database, loaded: _Loaded, until: int | None = None) -> None:
    for record in records.of_session(database, loaded.session.id, "events", loaded.version):
        if until is not None and record.ref > until:
            return
        try:
            for event in _EVENTS.decode(record.body or "[]"):
                loaded.session.apply(event)
        except (DecodeError, LookupError) as error:
            loaded.stale = True
            raise LedgerError(
                f"Record {record.seq} of the ledger cannot be read ({error}). Run `standfast audit verify`."
            ) from error
        loaded.version = record.ref
        loaded.size += len(record.body or "") * _BYTES_PER_STORED_BYTE


def load(database: Database, session_id: str, version: int | None = None) -> Session:
    """A session as it stands, or as it stood at a version, for reading."""
    loaded = _Loaded(Session(session_id))
    _catch_up(database, loaded, version)
    if not loaded.session.windows:
        raise NotFound(f"There is no session {session_id}. `standfast sessions` lists them.")
    return loaded.session


def index_row(session: Session, version: int) -> tuple[object, ...]:
    """The values of the `INDEXED` columns."""
    opened = session.opened
    return (
        *(session.id, session.user, opened.name, opened.relation, opened.parent, opened.client),
        int(opened.at * 1000),
        *(text.replace("\0", "") for text in (session.project, session.title[:200])),
        *(int(session.updated * 1000), version),
        *(session.requests, len(session.windows), len(session.in_force()), len(session.alerts)),
    )


class Store:
    def __init__(self, database: Database, *, keeps_content: bool = True) -> None:
        self.database, self.keeps_content = database, keeps_content
        self._cache: OrderedDict[str, _Loaded] = OrderedDict()
        self._cached_bytes = 0

    @contextmanager
    def transaction(self, user: str | None = None, *, wait: bool = True) -> Iterator["Transaction"]:
        """Everything emitted on the sessions that it hands out is committed when the block ends, or nothing.

        With a `user`, it knows no other user's sessions.
        """
        transaction = Transaction(self.database, self._cache, user, self.keeps_content)
        try:
            with self.database.writing(wait=wait):
                yield transaction
                transaction.save()
        except BaseException:
            for loaded in transaction.loaded.values():
                loaded.stale = True
            raise
        finally:
            self._keep(transaction)

    def remembered(self, user: str) -> list[Session]:
        """The sessions in memory, latest first: all that is known while the database is away."""
        return [loaded.session for loaded in reversed(self._cache.values()) if loaded.session.user == user]

    def _keep(self, transaction: "Transaction") -> None:
        self._cached_bytes -= transaction.taken_bytes
        for session_id, loaded in transaction.loaded.items():
            self._cache[session_id] = loaded
            self._cached_bytes += loaded.size
        while self._cached_bytes > CACHE_BYTES and len(self._cache) > len(transaction.loaded):
            self._cached_bytes -= self._cache.popitem(last=False)[1].size


class Transaction:
    """The `Directory` of the core, and the place to add records and blobs."""

    def __init__(
        self, database: Database, cache: dict[str, _Loaded], user: str | None, keeps_content: bool
    ) -> None:
        self.database, self.now = database, time.time()
        self.chain = Chain(database, self.now)
        self.loaded: dict[str, _Loaded] = {}
        self.taken_bytes = 0
        self.saved: list[tuple[Session, list[Event]]] = []
        """What was committed, for those who report it."""
        self._cache, self._user, self._keeps_content = cache, user, keeps_content
        self._blobs: dict[str, BlobWriter] = {}
        self._blank = Session if keeps_content else DiscreetSession

    def session(self, session_id: str) -> Session | None:
        if session_id in self.loaded:
            return self.loaded[session_id].session
        if "\0" in session_id:
            return None
        rows = self.database.rows("SELECT owner, version, erasures FROM sessions WHERE id = ?", (session_id,))
        if not rows or self._user not in (None, rows[0][0]):
            return None
        _, version, erasures = rows[0]
        loaded = self._cache.pop(session_id, None)
        self.taken_bytes += loaded.size if loaded else 0
        if not loaded or loaded.stale or loaded.version > version or loaded.erasures != erasures:
            loaded = _Loaded(self._blank(session_id), erasures=erasures)
        self.loaded[session_id] = loaded
        if loaded.version < version:
            _catch_up(self.database, loaded)
        return loaded.session

    def require(self, session_id: str) -> Session:
        if session := self.session(session_id):
            return session
        raise NotFound(f"There is no session {session_id}. `standfast sessions` lists them.")

    def marked(self, marks: Sequence[int]) -> list[Session]:
        if not marks:
            return []
        if len(marks) == 1:
            most = 4 * _MOST_CANDIDATES  # one session may hold a stock reply's mark many times
            sql = f"SELECT session FROM marks WHERE mark = ? AND owner = ? ORDER BY time DESC LIMIT {most}"
        else:
            sql = (
                f"SELECT session FROM marks WHERE mark IN ({', '.join('?' * len(marks))}) AND owner = ? "
                f"GROUP BY session ORDER BY COUNT(DISTINCT mark) DESC, MAX(time) DESC LIMIT {_MOST_CANDIDATES}"
            )
        found = list(dict.fromkeys(row[0] for row in self.database.rows(sql, (*marks, self._user or ""))))
        return [session for session in map(self.session, found[:_MOST_CANDIDATES]) if session]

    def create(self) -> Session:
        session = self._blank(secrets.token_hex(6))
        self.loaded[session.id] = _Loaded(session)
        return session

    def drop_forgotten(self) -> None:
        """Let go of sessions that were erased since they were last used."""
        for session_id in list(self._cache):
            if not self.database.rows("SELECT 1 FROM sessions WHERE id = ?", (session_id,)):
                self.taken_bytes += self._cache.pop(session_id).size

    def blobs(self, session: Session) -> BlobWriter:
        if session.id not in self._blobs:
            self._blobs[session.id] = BlobWriter(self.loaded[session.id].blobs, keep=self._keeps_content)
        return self._blobs[session.id]

    def record(self, kind: str, session: Session, ref: int, body: object) -> int:
        """Append a record after the events that led to it, and return its id."""
        self._save_events(self.loaded[session.id])
        if not self._keeps_content and isinstance(body, RequestRecord | ReplyRecord):
            body = replace(body, hashed=True)
        return self.chain.append(kind, session.id, session.user, ref, body)

    def save(self) -> None:
        for loaded in self.loaded.values():
            self._save_events(loaded)
            session = loaded.session
            if session.pending_marks:
                rows = [
                    (mark, session.user, int(self.now * 1000), session.id)
                    for mark in set(session.pending_marks)
                ]
                self.database.run_many("INSERT INTO marks VALUES (?, ?, ?, ?) ON CONFLICT DO NOTHING", rows)
                session.pending_marks = []
        for session_id, writer in self._blobs.items():
            if writer.new:
                blobs = [(session_id, digest, data) for digest, data in writer.new.items()]
                self.database.run_many("INSERT INTO blobs VALUES (?, ?, ?) ON CONFLICT DO NOTHING", blobs)
                known = self.loaded[session_id].blobs
                if len(known) > _MOST_DIGESTS:
                    known.clear()
                known.update(list(writer.new)[-_MOST_DIGESTS // 2 :])
        for session_id in dict.fromkeys(session.id for session, _ in self.saved):
            loaded = self.loaded[session_id]
            self.database.run(_INDEX, index_row(loaded.session, loaded.version))
        self.chain.flush()

    def _save_events(self, loaded: _Loaded) -> None:
        session = loaded.session
        stored = [self._store_item(session, number, item) for number, item in session.pending_items]
        for start in range(0, len(stored), _ITEMS_PER_RECORD):
            batch = stored[start : start + _ITEMS_PER_RECORD]
            self.chain.append("items", session.id, session.user, batch[-1].number, batch)
        if session.pending:
            loaded.version += 1
            kept = [for_keeping(event, keeps_content=self._keeps_content) for event in session.pending]
            self.chain.append("events", session.id, session.user, loaded.version, kept)
            loaded.size += self.chain.last_size * _BYTES_PER_STORED_BYTE
            self.saved.append((session, session.pending))
        session.pending, session.pending_items = [], []

    def _store_item(self, session: Session, number: int, item: Item) -> StoredItem:
        text, put = item.text, self.blobs(session).put_text
        chunks = (text[start : start + ITEM_CHUNK].encode() for start in range(0, len(text), ITEM_CHUNK))
        tool = item.tool if item.role == "call" else ""
        digests = b"".join(map(put, chunks))
        return StoredItem(
            number, session.window, item.role, tool, len(text), digests, not self._keeps_content
        )
