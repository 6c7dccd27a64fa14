"""The write side of the ledger: sessions are loaded, changed by the core, and saved in one transaction.

Several processes may share a database. Each keeps the sessions that it has loaded, and catches up on the
others' events before it uses one, so no process needs to hear from another.
"""

import secrets
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, TypeVar

from cachetools import FIFOCache
from msgspec.structs import replace

from ledger.caching import forget_memos
from ledger.errors import LedgerBusy, Unread
from ledger.sessions.events import Event
from ledger.sessions.session import Session
from ledger.store import index, records, redaction
from ledger.store.content.blobs import BlobWriter
from ledger.store.database import Database
from ledger.store.listing import no_session
from ledger.store.loading import Loaded, news_in
from ledger.store.records import Chain, ReplyRecord, RequestRecord

T = TypeVar("T")

CACHE_BYTES = 32 << 20
_ITEMS_PER_RECORD = 256
_QUICK_TO_CATCH_UP = 32
"""How many records of events a hurried transaction may replay."""
_MOST_FACTS = 4096


class Cache:
    """A session is taken out while it is at work, so that only one user at a time has it."""

    def __init__(self, budget: int) -> None:
        # The latest stays even if it alone is over the budget, since its next request is the likeliest to come.
        self._kept = FIFOCache[str, Loaded](budget, getsizeof=lambda loaded: min(loaded.size(), budget))

    def latest_first(self) -> list[Loaded]:
        return list(self._kept.values())[::-1]

    def take(self, session_id: str) -> Loaded | None:
        return self._kept.pop(session_id, None)

    def keep(self, loaded: Loaded) -> None:
        """Put back a session that was taken, or add a new one, as the latest."""
        self._kept[loaded.session.id] = loaded


class Store:
    def __init__(
        self,
        database: Database,
        *,
        keeps_content: bool = True,
        reads_aside: bool = False,
        cache_bytes: int = CACHE_BYTES,
    ) -> None:
        """With `reads_aside`, a transaction raises `Unread`, so that other writers never wait for the reader."""
        self.database, self.keeps_content, self.reads_aside = database, keeps_content, reads_aside
        self.cache = Cache(cache_bytes)
        self.facts: dict[object, Any] = {}
        """The results of small queries. They hold until another connection writes to the database."""

    @contextmanager
    def transaction(
        self, user: str | None = None, *, wait: bool = True, hurried: bool = False
    ) -> Iterator["Transaction"]:
        """Everything emitted on the sessions that it hands out is committed when the block ends, or nothing.

        With a `user`, it knows no other user's sessions. A `hurried` one raises `LedgerBusy` where it would
        have to load a long session.
        """
        transaction = Transaction(self, user, hurried)
        try:
            with self.database.writing(wait=wait):
                if self.database.changed_elsewhere() or len(self.facts) > _MOST_FACTS:
                    self.facts.clear()
                yield transaction
                transaction.save()
        except BaseException:
            self.facts.clear()
            transaction.abandon()
            raise
        finally:
            for loaded in transaction.loaded.values():
                if loaded is not transaction.lent:
                    transaction.cache.keep(loaded)

    def give_up(self, lent: Loaded) -> None:
        """Take back a lent session without committing it. It stays in memory for its pins, in case of an outage."""
        lent.stale = True
        self.cache.keep(self.cache.take(lent.session.id) or lent)

    def remembered(self, user: str) -> list[Session]:
        """The sessions in memory, latest first: all that is known while the database is away."""
        return [loaded.session for loaded in self.cache.latest_first() if loaded.session.user == user]


class Transaction:
    """The `Directory` of the core, and the place to add records and blobs.

    Outside `declaring`, nothing else may write to the chain, the index or the declarations: `facts` would not know.
    """

    def __init__(self, store: Store, user: str | None, hurried: bool) -> None:
        self.database, self.cache, self.now = store.database, store.cache, time.time()
        self.loaded: dict[str, Loaded] = {}
        self.lent: Loaded | None = None
        self.news: list[tuple[Session, list[Event]]] = []
        """What was committed, for those who report it. See `news_in`."""
        self._store, self._facts, self._user, self.hurried = store, store.facts, user, hurried
        self._chain: Chain | None = None
        self._changed: dict[str, bool] = {}
        """The sessions with new events, each with whether any is news."""

    def work_on_copies(self) -> None:
        """Load each session anew, so that work which will be rolled back leaves those in memory as they are."""
        self.cache = Cache(CACHE_BYTES)

    def fact(self, read: Callable[[Database], T]) -> T:
        """What `read` says of the database. It is asked again only when another connection has written."""
        if read not in self._facts:
            self._facts[read] = read(self.database)
        answer: T = self._facts[read]
        return answer

    @contextmanager
    def declaring(self) -> Iterator[Database]:
        """Lets the block change the declarations, whose seals go into the chain past this transaction."""
        if self._chain:
            self._chain.flush()
        self._chain = None
        try:
            yield self.database
        finally:
            self._facts.clear()

    def session(self, session_id: str, *, unread: bool = False) -> Session | None:
        """Load a session. Its typed turns are read into entries first, unless the caller accepts `unread` ones."""
        if session_id in self.loaded:
            return self.loaded[session_id].session
        header = self._header(session_id)
        if not header or self._user not in (None, header[0]):
            return None
        _, version, erasures = header
        kept = loaded = self.cache.take(session_id)
        if not loaded or loaded.stale or loaded.version > version or loaded.erasures != erasures:
            loaded = self._blank(session_id, erasures)
        if self.hurried and version - loaded.version > _QUICK_TO_CATCH_UP:
            if kept:
                self.cache.keep(kept)
            raise LedgerBusy("A long session has to be loaded first.")
        self.loaded[session_id] = loaded
        if loaded.version < version:
            loaded.catch_up(self.database)
        if loaded.session.contract.unread and not unread:
            self.read(loaded.session)
        return loaded.session

    def read(self, session: Session) -> None:
        untouched = not self._changed and not any(loaded.session.pending for loaded in self.loaded.values())
        if self._store.reads_aside and untouched:
            raise Unread(session.id)
        from ledger.contract.teaching import catch_up

        catch_up(session)

    def require(self, session_id: str) -> Session:
        if session := self.session(session_id):
            return session
        raise no_session(session_id)

    def marked(self, marks: Sequence[int]) -> list[Session]:
        if not marks:
            return []
        owner = self._user or ""
        found = self._facts.get((owner, marks[0])) if len(marks) == 1 else None
        if found is None:
            found = index.marked(self.database, owner, marks)
            if len(marks) == 1:
                self._facts[owner, marks[0]] = found
        return list(filter(None, map(self.session, found)))

    def create(self) -> Session:
        # An id is short enough to type, so two may meet. A forgotten session still has its records.
        while records.any_of(self.database, session_id := secrets.token_hex(6)):
            pass
        loaded = self.loaded[session_id] = self._blank(session_id, 0)
        loaded.blobs.opening = True
        return loaded.session

    def drop_forgotten(self) -> None:
        """Let go of sessions that were erased since they were last used."""
        for loaded in self.cache.latest_first():
            if not index.header(self.database, loaded.session.id):
                self.cache.take(loaded.session.id)
                forget_memos()

    def blobs(self, session: Session) -> BlobWriter:
        return self.loaded[session.id].blobs

    def record(self, kind: str, session: Session, ref: int, body: object) -> int:
        """Append a record after the events that led to it, and return its id."""
        self._save_events(self.loaded[session.id])
        if not self._store.keeps_content and isinstance(body, RequestRecord | ReplyRecord):
            body = replace(body, hashed=True)
        return self._append(kind, session, ref, body)

    def lend(self, session: Session) -> Loaded:
        """Hand a session over, to be worked on outside any transaction. Until then, others load their own."""
        self.lent = self.loaded[session.id]
        return self.lent

    def store_ahead(self, lent: Loaded, most: int) -> bool:
        """Store about `most` bytes of a lent session's new blobs, and say whether more are waiting."""
        header = self._header(lent.session.id)
        if not header or header[2] != lent.erasures:
            return False
        lent.blobs.store(self.database, most)
        return bool(lent.blobs.new)

    def take_back(self, lent: Loaded) -> bool:
        """Go on with a lent session and all that is pending on it, unless it has changed here meanwhile."""
        session = lent.session
        unchanged = self._header(session.id) == (session.user, lent.version, lent.erasures)
        if unchanged:
            self.cache.take(session.id)
            self.loaded[session.id] = lent
        return unchanged

    def save(self) -> None:
        database, facts = self.database, self._facts
        for session_id, loaded in self.loaded.items():
            session = loaded.session
            self._save_events(loaded)
            if session.pending_marks:
                index.mark(database, session, set(session.pending_marks), self.now)
                for mark in session.pending_marks:
                    facts.pop((session.user, mark), None)
                session.pending_marks = []
            if loaded.blobs.new:
                loaded.blobs.store(database)
            if session_id in self._changed:
                (index.put if self._changed[session_id] else index.advance)(database, session, loaded.version)
                facts[session_id] = session.user, loaded.version, loaded.erasures
        if self._chain:
            facts[records.head] = self._chain.flush()

    def abandon(self) -> None:
        self.lent = None
        for session_id, loaded in self.loaded.items():
            session = loaded.session
            unsaved = session.pending or session.pending_marks or loaded.blobs.new
            loaded.stale |= bool(unsaved or self._chain or session_id in self._changed)

    def _header(self, session_id: str) -> tuple[str, int, int] | None:
        header: tuple[str, int, int] | None = self._facts.get(session_id)
        if not header and (header := index.header(self.database, session_id)):
            self._facts[session_id] = header
        return header

    def _blank(self, session_id: str, erasures: int) -> Loaded:
        keeps = self._store.keeps_content
        session = (Session if keeps else redaction.RedactedSession)(session_id)
        return Loaded(session, BlobWriter(session, keep=keeps), 0, erasures)

    def _append(self, kind: str, session: Session, ref: int, body: object) -> int:
        self._chain = self._chain or Chain(self.database, self.now, self.fact(records.head))
        return self._chain.append(kind, session.id, session.user, ref, body)

    def _save_events(self, loaded: Loaded) -> None:
        session, keeps = loaded.session, self._store.keeps_content
        if session.pending_items:
            loaded.pack()
            for start in range(0, len(loaded.packed), _ITEMS_PER_RECORD):
                batch = loaded.packed[start : start + _ITEMS_PER_RECORD]
                self._append("items", session, batch[-1].number, batch)
            session.pending_items, loaded.packed = [], []
        if events := session.pending:
            if news := news_in(events):
                loaded.count_bytes(news)
                self.news.append((session, news))
                events, turned_back = redaction.split_attempts(events)
                for (kind, number), attempt in turned_back.items():
                    self._append(kind, session, number, attempt)
            self._changed[session.id] = bool(news) or self._changed.get(session.id, False)
            if news or not keeps:
                events = [redaction.redacted(event, keeps_content=keeps) for event in events]
            loaded.version, session.pending = loaded.version + 1, []
            self._append("events", session, loaded.version, events)
