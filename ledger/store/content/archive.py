"""Reads the archive: every item that a session has seen, by its number."""

from collections.abc import Iterator
from dataclasses import dataclass

from msgspec import json

from ledger.errors import NotFound
from ledger.pieces import split_digests
from ledger.prompt import answers
from ledger.sessions.events import Called
from ledger.sessions.session import Session
from ledger.store import records
from ledger.store.content import blobs
from ledger.store.content.blobs import ITEM_CHUNK
from ledger.store.database import Database
from ledger.store.records import EVENTS, StoredItem

_ITEMS = json.Decoder(list[StoredItem])
_PAGE = 256


@dataclass(frozen=True, slots=True)
class Archived:
    holder: str
    """The session that keeps it: for inherited history, an ancestor."""
    time: float
    item: StoredItem


def items(database: Database, session: Session, start: int = 0) -> Iterator[Archived]:
    """The session's items from a number on, inherited ones included."""
    if start < session.archive.inherited:
        yield from _inherited(database, session.opened.parent, start, session.archive.inherited)
    yield from _own(database, session.id, start)


def _inherited(database: Database, session_id: str, start: int, stop: int) -> Iterator[Archived]:
    first = next(_own(database, session_id, 0), None)
    own_start = first.item.number if first else stop
    parents = database.rows("SELECT parent FROM sessions WHERE id = ?", (session_id,))
    if start < own_start and parents and parents[0][0]:
        yield from _inherited(database, parents[0][0], start, min(stop, own_start))
    for archived in _own(database, session_id, start):
        if archived.item.number >= stop:
            return
        yield archived


def _own(database: Database, session_id: str, start: int) -> Iterator[Archived]:
    for record in records.of_session(database, session_id, "items", start - 1):
        for item in _ITEMS.decode(record.body or "[]"):
            if item.number >= start:
                yield Archived(session_id, record.time / 1000, item)


def latest_first(database: Database, session: Session) -> Iterator[Archived]:
    """The stored items backwards, inherited ones included."""
    holder, below = session.id, len(session.archive.keys)
    while holder and below:
        for archived in backwards(database, holder, below):
            below = archived.item.number
            yield archived
        below = min(below, session.archive.inherited)
        parents = database.rows("SELECT parent FROM sessions WHERE id = ?", (holder,))
        holder = parents[0][0] if parents else ""


def backwards(database: Database, holder: str, below: int = 2**62) -> Iterator[Archived]:
    """The items that one session holds itself, from the last one below a number."""
    sql = (
        "SELECT ref, time, body FROM records WHERE session = ? AND kind = 'items' AND ref < ? "
        "ORDER BY ref DESC LIMIT ?"
    )
    # A record is filed under its last item, so the one that holds `below` may hold earlier items too.
    straddling = next(records.of_session(database, holder, "items", below - 1), None)
    ref, size = straddling.ref + 1 if straddling else below, 8
    while rows := database.rows(sql, (holder, ref, size)):
        for _, time, body in rows:
            for item in reversed(_ITEMS.decode(body or "[]")):
                if item.number < below:
                    yield Archived(holder, time / 1000, item)
        ref, size = rows[-1][0], min(4 * size, _PAGE)


def find(database: Database, session: Session, number: int) -> Archived:
    archived = (
        next(items(database, session, number), None) if 0 <= number < len(session.archive.keys) else None
    )
    if archived is None or archived.item.number != number:
        raise NotFound(
            f"Session {session.id} has no message {number}; its messages run from 0 to {len(session.archive.keys) - 1}."
        )
    return archived


def text(database: Database, archived: Archived, start: int = 0, stop: int | None = None) -> str:
    """An item's characters from `start` up to `stop`, exactly."""
    stop = archived.item.characters if stop is None else min(stop, archived.item.characters)
    first = start // ITEM_CHUNK
    digests = split_digests(archived.item.blobs)[first : -(-stop // ITEM_CHUNK)]
    read = b"".join(blobs.read(database, archived.holder, digests)).decode()
    return read[start - first * ITEM_CHUNK : stop - first * ITEM_CHUNK] if start < stop else ""


def call_of(database: Database, session: Session, result: Archived) -> Called | None:
    """The call that a tool result answers."""
    number, found = result.item.number, None
    for record in records.of_session(database, result.holder, "events"):
        for event in EVENTS.decode(record.body) if record.body and '"Called"' in record.body else ():
            if isinstance(event, Called) and event.item < number:
                found = event if answers(session.archive.keys[number], event.call_id) else found
    return found
