"""Finds what was going on at one moment, without loading sessions."""

from collections.abc import Iterator

from ledger.contract.entry import Entry
from ledger.sessions.events import EntryAdded, Inherited, TurnRead, TurnTyped
from ledger.store.content import requests
from ledger.store.databases.database import Database, owned_by
from ledger.store.loading import EVENTS, load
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
    tags = [f'%"{event.__name__}"%' for event in (EntryAdded, Inherited, TurnTyped, TurnRead)]
    tagged = " OR ".join("body LIKE ?" for _ in tags)
    sql = f"SELECT body FROM records WHERE session = ? AND kind = 'events' AND ({tagged}) ORDER BY ref"
    unread = 0
    for (body,) in database.rows(sql, (session_id, *tags)):
        for event in EVENTS.decode(body):
            if isinstance(event, EntryAdded):
                yield event.entry
            elif isinstance(event, Inherited):
                yield from event.entries
            elif isinstance(event, TurnTyped) and event.turn:
                unread += 1
            elif isinstance(event, TurnRead):
                unread -= 1
    # The server may have stopped between committing a turn and reading it.
    if unread:
        from ledger.contract.teaching import catch_up

        catch_up(session := load(database, session_id))
        yield from (event.entry for event in session.pending if isinstance(event, EntryAdded))


def nearest_turn(database: Database, session_id: str, time: int, *, after: bool) -> requests.Logged | None:
    """The session's last turn up to that moment, or its first one after it."""
    sql = (
        f"SELECT {COLUMNS} FROM records WHERE session = ? AND kind = 'request' AND body LIKE ? AND "
        f"time {'>' if after else '<='} ? ORDER BY ref {'' if after else 'DESC'} LIMIT 1"
    )
    rows = database.rows(sql, (session_id, '{"kind":"turn"%', time))
    return next(iter(requests.with_replies(database, [Record(*row) for row in rows])), None)
