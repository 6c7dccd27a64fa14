"""Reads a session back from its events, and estimates the memory that it takes."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from msgspec import DecodeError, json

from ledger.errors import LedgerError
from ledger.sessions import events as ev
from ledger.sessions.contract import Contract, ContractEvent
from ledger.sessions.session import Session
from ledger.store import records, redaction
from ledger.store.content.blobs import BlobWriter
from ledger.store.database import Database
from ledger.store.listing import no_session
from ledger.store.records import EVENTS, Record, StoredItem

# What a session takes in memory. tests/store/test_cache.py compares these with its real size.
_BYTES_PER_SESSION = 8000
_BYTES_PER_ITEM = 250
_BYTES_PER_HASH = 130
_BYTES_PER_RESPONSE = 450
_BYTES_PER_WINDOW = 200
_BYTES_PER_CLAIM = 50
_BYTES_PER_BYTE_OF_NEWS = 5
_ROUTINE = frozenset({ev.Requested, ev.Archived, ev.Viewed, ev.Replied, ev.Called, ev.Observed})
_TRANSIENT = frozenset({ev.Pinned, ev.Alerted, ev.Claimed, ev.Noticed, ev.Anchored, ev.WindowOpened})
"""The events that a session at work drops from memory after a while."""
_ABOUT_ENTRIES = ('"event":"Entr', '"event":"Turn', '"event":"Inherited"')


def news_in(events: Sequence[ev.Event]) -> list[ev.Event]:
    """The events that an agent's ordinary step does not bring. Only these change a contract or hold text."""
    return [event for event in events if type(event) not in _ROUTINE]


@dataclass(slots=True)
class Loaded:
    """A session in memory, with what the store needs in order to save it."""

    session: Session
    blobs: BlobWriter
    version: int = 0
    erasures: int = 0
    stale: bool = False
    """It holds changes that were never committed."""
    packed: list[StoredItem] = field(default_factory=list)
    """The first of the session's pending items, where their text has been handed to `blobs` already."""
    news_bytes: int = 0
    transient_bytes: int = 0

    def count_bytes(self, news: Sequence[ev.Event]) -> None:
        lasting = [event for event in news if type(event) not in _TRANSIENT]
        self.news_bytes += len(json.encode(lasting)) if lasting else 0
        if len(lasting) < len(news):
            session = self.session
            self.transient_bytes = (
                sum(len(pin.text) for pin in session.pins.by_number.values())
                + sum(len(alert.message) for alert in session.alerts)
                + _BYTES_PER_CLAIM * len(session.work.claims)
            )

    def pack(self) -> None:
        """Hand the text of each pending item to `blobs`."""
        window, blobs = self.session.windows.number, self.blobs
        for number, item in self.session.pending_items[len(self.packed) :]:
            tool, text = item.tool if item.role == "call" else "", item.text
            self.packed.append(
                StoredItem(number, window, item.role, tool, len(text), blobs.put_text(text), not blobs.keep)
            )

    def size(self) -> int:
        session = self.session
        return (
            _BYTES_PER_SESSION
            + _BYTES_PER_ITEM * len(session.archive.keys)
            + _BYTES_PER_HASH * (len(session.archive.phrases) + len(self.blobs.stored))
            + _BYTES_PER_RESPONSE * len(session.windows.held)
            + _BYTES_PER_WINDOW * len(session.windows.opened)
            + _BYTES_PER_BYTE_OF_NEWS * (self.news_bytes + self.transient_bytes)
        )

    def catch_up(self, database: Database, until: int | None = None) -> None:
        for record in records.of_session(database, self.session.id, "events", self.version):
            if until is not None and record.ref > until:
                return
            try:
                events = EVENTS.decode(body := record.body or "[]")
                if redaction.has_attempts(body):
                    events = [
                        redaction.restore_attempts(database, self.session.id, event) for event in events
                    ]
                for event in events:
                    self.session.apply(event)
            except (DecodeError, LookupError) as error:
                self.stale = True
                raise _unreadable(record, error) from error
            self.version = record.ref
            self.count_bytes(news_in(events))


def load(database: Database, session_id: str, version: int | None = None) -> Session:
    """A session as it stands, or as it stood at a version, for reading."""
    session = Session(session_id, whole=True)
    loaded = Loaded(session, BlobWriter(session, keep=False))
    loaded.catch_up(database, version)
    if not loaded.session.windows.opened:
        raise no_session(session_id)
    return loaded.session


def load_entries(database: Database, session_id: str) -> Contract:
    """The entries, but not their evidence. It skips the agent's steps, so it is quick."""
    contract = Contract()
    for record in records.events_holding(database, session_id, _ABOUT_ENTRIES):
        try:
            for event in EVENTS.decode(record.body or "[]"):
                if isinstance(event, ev.Inherited):
                    contract.inherit(event)
                elif isinstance(event, ContractEvent):
                    contract.apply(event)
        except (DecodeError, LookupError) as error:
            raise _unreadable(record, error) from error
    return load_with_entries(database, session_id).contract if contract.unread else contract


def _unreadable(record: Record, error: Exception) -> LedgerError:
    return LedgerError(
        f"Record {record.seq} of the ledger cannot be read ({error}). Run `standfast audit verify`."
    )


def load_with_entries(database: Database, session_id: str) -> Session:
    """A session in which every typed turn has become entries."""
    session = load(database, session_id)
    if session.contract.unread:
        from ledger.contract.teaching import catch_up

        # Only this copy changes. The server comes to the same entries, and commits them.
        catch_up(session)
    return session
