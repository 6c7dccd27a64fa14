"""Finds what was going on at one moment, without loading sessions."""

from collections.abc import Iterator

from ledger.contract.entry import Entry
from ledger.sessions.events import EntryAdded, Inherited
from ledger.store.content import requests
from ledger.store.databases.database import Database, owned_by
from ledger.store.loading import EVENTS
from ledger.store.records import COLUMNS, Record

_LONGEST_PAUSE = 86_400_000
"""Milliseconds after its last request for which a session counts as at work."""
_EARLIER = 10


def sessions_at(database: Database, time: int, user: str | None, limit: int) -> tuple[list[str], list[str]]:
    """The sessions that were at work then, and the last few before those."""
    owned, owner = ("", ()) if user is None else (f"AND {owned_by(user)}", (user,))
    sql = f"SELECT id FROM sessions WHERE relation != 'side' {owned} AND"
    pause = time - _LONGEST_PAUSE
    current = database.rows(
        f"{sql} updated >= ? AND created <= ? ORDER BY created DESC LIMIT ?", (*owner, pause, time, limit)
    )
    earlier = database.rows(f"{sql} updated < ? ORDER BY updated DESC LIMIT ?", (*owner, pause, _EARLIER))
    return [row[0] for row in current], [row[0] for row in earlier]


def entries_of(database: Database, session_id: str) -> Iterator[Entry]:
    """Every entry that a session ever had, as it was when it came."""
    sql = (
        "SELECT body FROM records WHERE session = ? AND kind = 'events' AND (body LIKE ? OR body LIKE ?) "
        "ORDER BY ref"
    )
    for (body,) in database.rows(sql, (session_id, '%"EntryAdded"%', '%"Inherited"%')):
        for event in EVENTS.decode(body):
            if isinstance(event, EntryAdded):
                yield event.entry
            elif isinstance(event, Inherited):
                yield from event.entries


def nearest_turn(database: Database, session_id: str, time: int, *, after: bool) -> requests.Logged | None:
    """The session's last turn up to that moment, or its first one after it."""
    sql = (
        f"SELECT {COLUMNS} FROM records WHERE session = ? AND kind = 'request' AND body LIKE ? AND "
        f"time {'>' if after else '<='} ? ORDER BY ref {'' if after else 'DESC'} LIMIT 1"
    )
    rows = database.rows(sql, (session_id, '{"kind":"turn"%', time))
    return next(iter(requests.with_replies(database, [Record(*row) for row in rows])), None)
